name: event-agenda
description: Asks for a personal agenda to be built and mailed, once the visitor has agreed.
owner: ops
deadline: 14d
start: begin
steps:
  begin:
    set:
      said: "{{ input.message }}"
      tracks: {ai: AI, payment: payments, payments: payments, security: security, leadership: leadership}
      interests: null
      email: null
    next: read

  # A detail comes from a plain statement of it, or from an answer to the question for it.
  read:
    set:
      before: {interests: "{{ vars.interests }}", email: "{{ vars.email }}"}
      chosen: >-
        {{ values(vars.tracks) if 'everything' in vars.said.stated.words
        else [vars.tracks[w] for w in vars.said.stated.words if w in vars.tracks] }}
      refused: "{{ [vars.tracks[w] for w in vars.said.denied if w in vars.tracks] }}"
      adds: "{{ any([w in vars.said.stated.words for w in ['add', 'also', 'too', 'more']]) }}"
    next: keep
  keep:
    set:
      interests: >-
        {{ join([t for t in unique(concat(split(vars.interests ?? '', ' and ')
        if vars.adds or vars.chosen is empty else [], vars.chosen))
        if t is not empty and t not in vars.refused], ' and ') }}
      email: >-
        {{ vars.said.stated.email
        ?? (vars.said.answer.email if vars.said.replying_to = (steps.ask_email.id ?? -1) else null)
        ?? (null if 'email' in vars.said.denied or lower(vars.email ?? '') in vars.said.denied else vars.email) }}
    next: compare
  compare:
    set:
      changes: >-
        {{ [join(['dropped ', d.name, ' (', text(d.old), ')'], '') if d.new is empty
        else join(['changed', d.name, 'from', text(d.old), 'to', text(d.new)], ' ')
        for d in [{name: 'your tracks', old: vars.before.interests, new: vars.interests},
        {name: 'the email address', old: vars.before.email, new: vars.email}]
        if d.old is not empty and text(d.old) != text(d.new ?? '')] }}
    next: has_changes
  has_changes: {if: vars.changes is not empty, then: say_changes, else: what_is_missing, unknown: what_is_missing}
  say_changes:
    call: chat.say
    with: {text: "I have {{ join(vars.changes, ', and ') }}."}
    next: what_is_missing

  what_is_missing:
    switch:
      - {when: vars.interests is empty, then: ask_interests}
      - {when: vars.email is empty, then: ask_email}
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
  wants_out: {if: vars.said.cancel, then: say_cancelled, else: read, unknown: read}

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
