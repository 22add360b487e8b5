name: event-tickets
description: Takes a delegate enquiry in a chat, and submits it once the visitor has agreed.
owner: ops
deadline: 14d
start: begin
steps:
  begin: {set: {said: "{{ input.message }}"}, next: read_pass}

  # Any message can give or correct any detail.
  read_pass:
    switch:
      - {when: "'vip' in vars.said.words and 'standard' in vars.said.words", then: read_quantity}
      - {when: "'vip' in vars.said.words", then: vip}
      - {when: "'standard' in vars.said.words", then: standard}
    else: read_quantity
    unknown: read_quantity
  vip: {set: {pass: VIP}, next: read_quantity}
  standard: {set: {pass: standard}, next: read_quantity}
  read_quantity:
    if: vars.said.number >= 1 and vars.said.number <= 50
    then: keep_quantity
    else: read_email
    unknown: read_email
  keep_quantity: {set: {quantity: "{{ vars.said.number }}"}, next: read_email}
  read_email: {if: vars.said.email is not empty, then: keep_email, else: what_is_missing, unknown: what_is_missing}
  keep_email: {set: {email: "{{ vars.said.email }}"}, next: what_is_missing}

  what_is_missing:
    switch:
      - {when: vars.pass is missing, then: ask_pass}
      - {when: vars.quantity is missing, then: ask_quantity}
      - {when: vars.email is missing, then: ask_email}
    else: ask_consent
    unknown: ask_pass
    limit: {visits: 25, within: 1d, then: give_up}
  ask_pass:
    call: chat.say
    with: {text: "Which pass would you like: standard (EUR 495) or VIP (EUR 995)?"}
    next: listen
  ask_quantity:
    call: chat.say
    with: {text: "How many {{ vars.pass }} passes do you need? Give a number from 1 to 50."}
    next: listen
  ask_email:
    call: chat.say
    with: {text: "Which email address should we send the booking to?"}
    next: listen
  listen: {wait_for: chat.message, key: "{{ run.id }}", timeout: 1d, next: heard, on_timeout: dropped}
  heard: {set: {said: "{{ steps.listen }}"}, next: wants_out}
  wants_out: {if: vars.said.cancel, then: say_cancelled, else: read_pass, unknown: read_pass}

  ask_consent:
    call: chat.say
    with:
      text: "That is {{ vars.quantity }} × {{ vars.pass }} for {{ vars.email }}. May we store these details and send them to our ticket team? Answer yes or no, or correct me."
    next: listen_for_consent
  listen_for_consent: {wait_for: chat.message, key: "{{ run.id }}", timeout: 1d, next: heard_consent, on_timeout: dropped}
  heard_consent: {set: {said: "{{ steps.listen_for_consent }}"}, next: has_consented}
  has_consented:
    switch:
      - {when: vars.said.yes and vars.said.replying_to = steps.ask_consent.id, then: submit}
      - {when: vars.said.no and vars.said.replying_to = steps.ask_consent.id, then: say_cancelled}
    else: wants_out
    unknown: wants_out

  submit:
    call: http
    with:
      connection: partner
      method: POST
      path: /enquiries
      body:
        kind: tickets
        event: "{{ input.event }}"
        pass: "{{ vars.pass }}"
        quantity: "{{ vars.quantity }}"
        email: "{{ vars.email }}"
    idempotent: true
    next: say_sent
  say_sent:
    call: chat.say
    with: {text: "Your enquiry has been sent. Our ticket team will write to {{ vars.email }}."}
    next: done
  say_cancelled:
    call: chat.say
    with: {text: "All right, nothing has been sent."}
    next: dropped
  give_up:
    call: chat.say
    with: {text: "Sorry, I could not complete this, and nothing has been sent. You can ask for a person."}
    next: dropped
  done: {end: succeeded}
  dropped: {end: cancelled}
