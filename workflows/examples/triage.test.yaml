workflow: triage.yaml
cases:
  - {name: high priority, input: {ticket: {priority: high}}, expect: {output: {tier: 2}}}
  - {name: low priority, input: {ticket: {priority: low}}, expect: {output: {tier: 1}}}
  - {name: no priority, input: {ticket: {}}, expect: {output: {tier: 1}}}
