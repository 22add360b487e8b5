workflow: refund.yaml
cases:
  - name: a small one is paid at once
    input: {refund: RF-1, card: c, amount: 20}
    expect: {status: succeeded, path: [is_large, refund, done]}
  - name: a large one is paid once it is approved
    input: {refund: RF-2, card: c, amount: 2000}
    script: {sign_off: [approved]}
    expect: {path: [is_large, sign_off, refund, done]}
  - name: a rejected one is not paid
    input: {refund: RF-3, card: c, amount: 2000}
    script: {sign_off: [rejected]}
    expect: {status: cancelled, requests: []}
  - name: an amount that is no number needs approval too
    input: {refund: RF-4, card: c, amount: lots}
    script: {sign_off: [timeout]}
    expect: {status: cancelled, requests: []}
