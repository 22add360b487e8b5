name: onboarding
description: Welcomes a customer. A blank assignee falls to the default owner.
owner: ops
start: has_assignee
steps:
  has_assignee:
    if: input.assignee.email is not empty
    then: own_assignee
    else: default_owner
    unknown: default_owner
  own_assignee:
    set: {sender: "{{ input.assignee.email }}"}
    next: welcome
  default_owner:
    set: {sender: onboarding@example.com}
    next: welcome
  welcome:
    call: http
    with:
      connection: partner
      method: POST
      path: /mail
      body: {address: "{{ input.customer }}", sender: "{{ vars.sender }}"}
    key: "welcome-{{ input.customer }}"
    next: done
  done: {end: succeeded}
