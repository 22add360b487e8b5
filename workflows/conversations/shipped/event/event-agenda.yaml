name: event-agenda
description: Asks for a personal agenda to be built and mailed, once the visitor has agreed.
owner: ops
deadline: 14d
start: begin
steps:
  begin: {set: {said: "{{ input.message }}"}, next: read_interests}

  # The visitor's own words are kept, and read back to them before anything is sent.
  read_interests:
    if: >-
      'ai' in vars.said.words or 'payments' in vars.said.words or 'payment' in vars.said.words
      or 'security' in vars.said.words or 'leadership' in vars.said.words or 'everything' in vars.said.words
    then: keep_interests
    else: read_email
    unknown: read_email
  keep_interests: {set: {interests: "{{ vars.said.text }}"}, next: read_email}
  read_email: {if: vars.said.email is not empty, then: keep_email, else: what_is_missing, unknown: what_is_missing}
  keep_email: {set: {email: "{{ vars.said.email }}"}, next: what_is_missing}

  what_is_missing:
    switch:
      - {when: vars.interests is missing, then: ask_interests}
      - {when: vars.email is missing, then: ask_email}
    else: ask_consent
    unknown: ask_interests
    limit: {visits: 25, within: 1d, then: give_up}
  ask_interests:
    call: chat.say
    with: {text: "Which tracks interest you: AI, payments, security, leadership, or everything?"}
    next: listen
  ask_email:
    call: chat.say
    with: {text: "Which email address should we send your agenda to?"}
    next: listen
  listen: {wait_for: chat.message, key: "{{ run.id }}", timeout: 1d, next: heard, on_timeout: dropped}
  heard: {set: {said: "{{ steps.listen }}"}, next: wants_out}
  wants_out: {if: vars.said.cancel, then: say_cancelled, else: read_interests, unknown: read_interests}

  ask_consent:
    call: chat.say
    with:
      text: "That is an agenda for “{{ vars.interests }}”, to {{ vars.email }}. May we store these details and mail it to you? Answer yes or no, or name your tracks again."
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
        kind: agenda
        event: "{{ input.event }}"
        interests: "{{ vars.interests }}"
        email: "{{ vars.email }}"
    idempotent: true
    next: say_sent
  say_sent:
    call: chat.say
    with: {text: "Your request has been sent. Your agenda will go to {{ vars.email }}."}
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
