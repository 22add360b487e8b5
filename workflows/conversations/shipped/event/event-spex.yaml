name: event-spex
description: Introduces a would-be sponsor or exhibitor to our team, once they have agreed.
owner: ops
deadline: 14d
start: begin
steps:
  begin: {set: {said: "{{ input.message }}", interest: null, company: null, email: null}, next: read}

  # A detail comes from a plain statement of it, or from an answer to the question for it.
  read:
    set:
      before: {interest: "{{ vars.interest }}", company: "{{ vars.company }}", email: "{{ vars.email }}"}
      kinds:
        - {name: sponsoring, words: [sponsor, sponsoring, sponsorship, both]}
        - {name: exhibiting, words: [exhibit, exhibiting, exhibitor, booth, stand, both]}
    next: is_a_name
  is_a_name:
    if: >-
      vars.said.replying_to = (steps.ask_company.id ?? -1) and vars.said.answer.name is not empty
      and lower(vars.said.answer.name) not in flatten([k.words for k in vars.kinds])
    then: keep_company
    else: read_interest
    unknown: read_interest
  keep_company: {set: {company: "{{ vars.said.answer.name }}"}, next: compare}
  read_interest:
    set:
      chosen: >-
        {{ [k.name for k in vars.kinds if any([w in vars.said.stated.words for w in k.words])] }}
      kept: >-
        {{ [k.name for k in vars.kinds if k.name in (vars.interest ?? '')
        and not any([w in vars.said.denied for w in k.words])] }}
      adds: "{{ any([w in vars.said.stated.words for w in ['add', 'also', 'too']]) }}"
    next: keep
  keep:
    set:
      interest: >-
        {{ join([k.name for k in vars.kinds if k.name in vars.chosen
        or (k.name in vars.kept and (vars.adds or vars.chosen is empty))], ' and ') }}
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
        for d in [{name: 'your interest', old: vars.before.interest, new: vars.interest},
        {name: 'the company', old: vars.before.company, new: vars.company},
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
      - {when: vars.interest is empty, then: ask_interest}
      - {when: vars.company is empty, then: ask_company}
      - {when: vars.email is empty, then: ask_email}
    else: ask_consent
    unknown: ask_interest
    limit: {visits: 25, within: 1d, then: give_up}
  ask_interest:
    call: chat.say
    with: {text: "Would you like to sponsor, exhibit, or both?"}
    next: listen
  ask_company:
    call: chat.say
    with: {text: "What is your company called?"}
    next: listen
  ask_email:
    call: chat.say
    with: {text: "Which email address should our partnerships team write to?"}
    next: listen
  listen: {wait_for: chat.message, key: "{{ run.id }}", timeout: 1d, next: heard, on_timeout: dropped}
  heard: {set: {said: "{{ steps.listen }}"}, next: wants_out}
  wants_out: {if: vars.said.cancel, then: say_cancelled, else: read, unknown: read}

  ask_consent:
    call: chat.say
    with:
      text: "That is {{ vars.interest }} for “{{ vars.company }}”, at {{ vars.email }}. May we store these details and send them to our partnerships team? Answer yes or no, correct me, or say “company” to change its name."
    next: listen_for_consent
  listen_for_consent: {wait_for: chat.message, key: "{{ run.id }}", timeout: 1d, next: heard_consent, on_timeout: dropped}
  heard_consent: {set: {said: "{{ steps.listen_for_consent }}"}, next: has_consented}
  has_consented:
    switch:
      - {when: vars.said.yes and vars.said.replying_to = steps.ask_consent.id, then: submit}
      - {when: vars.said.no and vars.said.replying_to = steps.ask_consent.id, then: say_cancelled}
      - {when: "'company' in vars.said.words and not vars.said.cancel", then: ask_company}
    else: wants_out
    unknown: wants_out

  submit:
    call: http
    with:
      connection: partner
      method: POST
      path: /enquiries
      body:
        kind: spex
        event: "{{ input.event }}"
        interest: "{{ vars.interest }}"
        company: "{{ vars.company }}"
        email: "{{ vars.email }}"
    idempotent: true
    next: say_sent
  say_sent:
    call: chat.say
    with: {text: "Your details have been sent. Our partnerships team will write to {{ vars.email }}."}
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
