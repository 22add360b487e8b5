workflow: onboarding.yaml
cases:
  - name: the assignee writes
    input: {customer: ann@example.com, assignee: {email: kim@example.com}}
    expect: {requests: [{arguments: {body: {sender: kim@example.com}}}]}
  - name: with no assignee, the team writes
    input: {customer: ann@example.com}
    expect: {requests: [{arguments: {body: {sender: onboarding@example.com}}}]}
