notice: >-
  Esta é uma mensagem automática. Responda "stop" ou "pare" e não voltaremos a escrever.
ask_open_inventory: >-
  Olá {contact}, trocamos itens de jogos, mas seu inventário é privado e não conseguimos vê-lo. Se
  tiver interesse em trocar, você pode deixá-lo público nas configurações de privacidade do Steam.
  Você decide.
request_cases_as_gift: >-
  Olá {contact}, se você tem caixas que não quer, gostaria de nos dar? Seria um presente: você não
  receberia nada em troca, e elas têm algum valor no mercado. Se quiser, envie uma proposta de troca
  e uma pessoa vai analisá-la. Tudo bem dizer não.
request_skins_as_gift: >-
  Olá {contact}, se você tem skins que não quer, gostaria de nos dar? Seria um presente: você não
  receberia nada em troca, e elas têm algum valor no mercado. Se quiser, envie uma proposta de troca
  e uma pessoa vai analisá-la. Tudo bem dizer não.
trade_initiation_match: >-
  Olá {contact}, você teria interesse em trocar alguns itens? Se gostar de algo no nosso inventário,
  diga por aqui ou envie uma proposta de troca, e uma pessoa vai analisá-la.
trade_initiation_reserve_pipeline: >-
  Olá {contact}, trocamos itens de jogos e você está na nossa lista de amigos. Se quiser trocar, dê
  uma olhada no nosso inventário. Você pode enviar uma proposta, e uma pessoa vai analisá-la.
redirect_to_base: >-
  Olá {contact}, esta conta não tem itens suficientes para uma troca com você. Nossa outra conta,
  {base_account}, tem um inventário maior. Se tiver interesse, você pode adicioná-la aqui:
  {base_link}
follow_up_private_inventory_1: >-
  Olá {contact}, se quiser conversar sobre uma troca, precisaríamos ver seu inventário. Você pode
  deixá-lo público nas configurações de privacidade do Steam.
follow_up_private_inventory_2: >-
  Olá {contact}, seu inventário estava privado da última vez que olhamos. Se você o deixar público,
  podemos ver se uma troca faz sentido. Se preferir mantê-lo privado, tudo bem.
follow_up_private_inventory_3: >-
  Olá {contact}, se algum dia quiser trocar, deixe seu inventário público e escreva por aqui. Se
  não, não precisa responder.
follow_up_gift_request_1: >-
  Olá {contact}, perguntamos se você gostaria de nos dar itens que não usa. Seria um presente, sem
  nada em troca. Tudo bem dizer não.
follow_up_gift_request_2: >-
  Olá {contact}, se quiser nos dar de presente itens que estejam sobrando, sem nada em troca, você
  pode enviar uma proposta e uma pessoa vai analisá-la. Tudo bem dizer não.
follow_up_gift_request_3: >-
  Olá {contact}, um breve lembrete: pedimos de presente itens que estejam sobrando, sem nada em
  troca. Tudo bem dizer não, ou nem responder.
follow_up_trade_1: >-
  Olá {contact}, tem interesse em uma troca? Se sim, diga quais itens você tem em mente.
follow_up_trade_2: >-
  Olá {contact}, se algo no nosso inventário interessar, você pode enviar uma proposta de troca e
  uma pessoa vai analisá-la.
follow_up_trade_3: >-
  Olá {contact}, se algum dia quiser trocar, escreva por aqui. Se não, não precisa responder.
follow_up_redirect_1: >-
  Olá {contact}, gostaríamos de conversar sobre uma troca na nossa conta {base_account}, porque ela
  tem um inventário maior que a primeira com que você teve contato. Este é o perfil: {base_link}
follow_up_redirect_2: >-
  Olá {contact}, sugerimos trocar com a nossa conta {base_account}, que tem um inventário maior.
  Você pode enviar uma proposta a ela, e uma pessoa vai analisá-la: {base_link}
follow_up_redirect_3: >-
  Olá {contact}, se não tiver interesse em trocar, não precisa responder. Se tiver, nossa conta
  {base_account} tem um inventário maior para escolher: {base_link}
