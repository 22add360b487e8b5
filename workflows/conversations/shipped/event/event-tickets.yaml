name: event-tickets
description: Takes a delegate enquiry in a chat, and submits it once the visitor has agreed.
owner: ops
deadline: 14d
start: begin
steps:
  begin: {set: {said: "{{ input.message }}", pass: null, quantity: null, email: null}, next: read}

  # A detail comes from a plain statement of it, or from an answer to the question for it.
  read:
    set:
      before: {pass: "{{ vars.pass }}", quantity: "{{ vars.quantity }}", email: "{{ vars.email }}"}
      passes: "{{ [p for p in ['standard', 'VIP'] if lower(p) in vars.said.stated.words] }}"
      counts: >-
        {{ [c.number for c in vars.said.stated.counts if c.of in ['', 'pass', 'passes', 'ticket', 'tickets',
        'standard', 'vip', 'person', 'people', 'delegate', 'delegates', 'attendees', 'seats', 'places',
        'entradas', 'personas', 'billets', 'personnes', 'karten', 'personen']] }}
    next: read_answer
  read_answer:
    if: >-
      vars.counts is empty and vars.said.answer.number is not empty
      and (vars.said.replying_to = (steps.ask_quantity.id ?? -1)
      or (vars.said.replying_to = (steps.ask_consent.id ?? -1) and length(vars.said.words) <= 2))
    then: count_answer
    else: keep
    unknown: keep
  count_answer: {set: {counts: ["{{ vars.said.answer.number }}"]}, next: keep}
  keep:
    set:
      pass: >-
        {{ vars.passes[0] if length(vars.passes) = 1
        else null if lower(vars.pass ?? '') in vars.said.denied else vars.pass }}
      quantity: >-
        {{ (vars.counts[0] if vars.counts[0] >= 1 and vars.counts[0] <= 50 else null)
        if length(vars.counts) = 1 and length(vars.passes) < 2
        else null if text(vars.quantity ?? '') in vars.said.denied else vars.quantity }}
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
        for d in [{name: 'the pass', old: vars.before.pass, new: vars.pass},
        {name: 'the number of passes', old: vars.before.quantity, new: vars.quantity},
        {name: 'the email address', old: vars.before.email, new: vars.email}]
        if d.old is not empty and text(d.old) != text(d.new ?? '')] }}
    next: has_changes
  has_changes: {if: vars.changes is not empty, then: say_changes, else: was_it_a_correction, unknown: what_is_missing}
  say_changes:
    call: chat.say
    with: {text: "I have {{ join(vars.changes, ', and ') }}."}
    next: what_is_missing
  was_it_a_correction:
    if: length(vars.passes) = 2 or vars.said.replying_to = (steps.ask_consent.id ?? -1)
    then: say_unchanged
    else: what_is_missing
    unknown: what_is_missing
  say_unchanged:
    call: chat.say
    with: {text: "I have changed nothing. An enquiry is for one kind of pass. To change a detail, state it, as in “make it 3 standard passes”."}
    next: what_is_missing

  what_is_missing:
    switch:
      - {when: vars.pass is empty, then: ask_pass}
      - {when: vars.quantity is empty, then: ask_quantity}
      - {when: vars.email is empty, then: ask_email}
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
  wants_out: {if: vars.said.cancel, then: say_cancelled, else: read, unknown: read}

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
