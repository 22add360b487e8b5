name: onboarding
owner: ops
start: has_assignee
steps:
  has_assignee:
    if: input.assignee.email is not empty
    then: welcome
  welcome:
    call: http
    with: {connection: partner, method: POST, path: /mail}
    next: done
  done: {end: succeeded}
