name: billing
description: Each weekday morning, sends every invoice that is due, as a child run of its own.
owner: ops
triggers:
  - {cron: "0 7 * * 1-5", timezone: Europe/Paris, missed: once}
start: were_any_given
steps:
  were_any_given:
    if: input.invoices is missing
    then: fetch
    else: use_given
    unknown: fetch
  use_given:
    set: {due: "{{ input.invoices }}"}
    next: each_invoice
  fetch:
    call: http
    with: {connection: partner, path: /invoices/due}
    next: use_fetched
  use_fetched:
    set: {due: "{{ steps.fetch.body.items }}"}
    next: each_invoice
  each_invoice:
    for_each: vars.due
    concurrency: 3
    do:
      start: send
      steps:
        send:
          call: workflow
          with: {name: invoice, input: "{{ item }}"}
          next: sent
        sent: {end: succeeded, output: "{{ item.invoice }}"}
    next: done
  done: {end: succeeded, output: "{{ steps.each_invoice }}"}
