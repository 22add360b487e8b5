name: event-spex
description: Introduces a would-be sponsor or exhibitor to our team, once they have agreed.
owner: ops
deadline: 14d
start: begin
steps:
  begin: {set: {said: "{{ input.message }}"}, next: read_interest}

  read_interest:
    switch:
      - when: "'both' in vars.said.words"
        then: both
      - when: >-
          'exhibit' in vars.said.words or 'exhibiting' in vars.said.words or 'exhibitor' in vars.said.words
          or 'booth' in vars.said.words or 'stand' in vars.said.words
        then: exhibit
      - when: "'sponsor' in vars.said.words or 'sponsoring' in vars.said.words or 'sponsorship' in vars.said.words"
        then: sponsor
    else: read_email
    unknown: read_email
  both: {set: {interest: sponsoring and exhibiting}, next: read_email}
  exhibit: {set: {interest: exhibiting}, next: read_email}
  sponsor: {set: {interest: sponsoring}, next: read_email}
  read_email: {if: vars.said.email is not empty, then: keep_email, else: what_is_missing, unknown: what_is_missing}
  keep_email: {set: {email: "{{ vars.said.email }}"}, next: what_is_missing}

  what_is_missing:
    switch:
      - {when: vars.interest is missing, then: ask_interest}
      - {when: vars.company is missing, then: ask_company}
      - {when: vars.email is missing, then: ask_email}
    else: ask_consent
    unknown: ask_interest
    limit: {visits: 25, within: 1d, then: give_up}
  ask_interest:
    call: chat.say
    with: {text: "Would you like to sponsor, exhibit, or both?"}
    next: listen
  ask_email:
    call: chat.say
    with: {text: "Which email address should our partnerships team write to?"}
    next: listen
  listen: {wait_for: chat.message, key: "{{ run.id }}", timeout: 1d, next: heard, on_timeout: dropped}
  heard: {set: {said: "{{ steps.listen }}"}, next: wants_out}
  wants_out: {if: vars.said.cancel, then: say_cancelled, else: read_interest, unknown: read_interest}

  ask_company:
    call: chat.say
    with: {text: "What is your company called?"}
    next: listen_for_company
  listen_for_company: {wait_for: chat.message, key: "{{ run.id }}", timeout: 1d, next: heard_company, on_timeout: dropped}
  heard_company: {set: {said: "{{ steps.listen_for_company }}"}, next: is_a_name}
  is_a_name:
    if: >-
      not (vars.said.cancel or vars.said.yes or vars.said.no) and vars.said.email is empty
      and vars.said.words is not empty and vars.said.words != ['help'] and vars.said.words != ['help', 'please']
    then: keep_company
    else: wants_out
    unknown: wants_out
  keep_company: {set: {company: "{{ vars.said.text }}"}, next: what_is_missing}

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
