notice: >-
  Este es un mensaje automático. Responde "stop" o "basta" y no volveremos a escribirte.
ask_open_inventory: >-
  Hola {contact}, intercambiamos objetos de juegos, pero tu inventario es privado y no podemos
  verlo. Si te interesa intercambiar, puedes hacerlo público en los ajustes de privacidad de Steam.
  Tú decides.
request_cases_as_gift: >-
  Hola {contact}, si tienes cajas que no quieres, ¿te gustaría dárnoslas? Sería un regalo: no
  recibirías nada a cambio, y tienen cierto valor en el mercado. Si quieres, envíanos una oferta de
  intercambio y una persona la revisará. No pasa nada si dices que no.
request_skins_as_gift: >-
  Hola {contact}, si tienes skins que no quieres, ¿te gustaría dárnoslas? Sería un regalo: no
  recibirías nada a cambio, y tienen cierto valor en el mercado. Si quieres, envíanos una oferta de
  intercambio y una persona la revisará. No pasa nada si dices que no.
trade_initiation_match: >-
  Hola {contact}, ¿te interesaría intercambiar algunos objetos? Si ves algo que te guste en nuestro
  inventario, dínoslo por aquí o envíanos una oferta de intercambio, y una persona la revisará.
trade_initiation_reserve_pipeline: >-
  Hola {contact}, intercambiamos objetos de juegos y estás en nuestra lista de amigos. Si quieres
  intercambiar, echa un vistazo a nuestro inventario. Puedes enviarnos una oferta y una persona la
  revisará.
redirect_to_base: >-
  Hola {contact}, esta cuenta no tiene suficientes objetos para un intercambio contigo. Nuestra otra
  cuenta, {base_account}, tiene un inventario más grande. Si te interesa, puedes añadirla aquí:
  {base_link}
follow_up_private_inventory_1: >-
  Hola {contact}, si quieres hablar de un intercambio, necesitaríamos ver tu inventario. Puedes
  hacerlo público en los ajustes de privacidad de Steam.
follow_up_private_inventory_2: >-
  Hola {contact}, tu inventario era privado la última vez que miramos. Si lo haces público, podemos
  ver si tiene sentido un intercambio. Si prefieres dejarlo privado, no pasa nada.
follow_up_private_inventory_3: >-
  Hola {contact}, si algún día quieres intercambiar, haz público tu inventario y escríbenos por
  aquí. Si no, no hace falta que respondas.
follow_up_gift_request_1: >-
  Hola {contact}, te preguntamos si querías darnos objetos que no uses. Sería un regalo, sin nada a
  cambio. No pasa nada si dices que no.
follow_up_gift_request_2: >-
  Hola {contact}, si quieres darnos de regalo objetos que te sobren, sin nada a cambio, puedes
  enviarnos una oferta y una persona la revisará. No pasa nada si dices que no.
follow_up_gift_request_3: >-
  Hola {contact}, un breve recordatorio: te pedimos de regalo objetos que te sobren, sin nada a
  cambio. No pasa nada si dices que no o si no respondes.
follow_up_trade_1: >-
  Hola {contact}, ¿te interesa un intercambio? Si es así, dinos qué objetos tienes en mente.
follow_up_trade_2: >-
  Hola {contact}, si te interesa algo de nuestro inventario, puedes enviarnos una oferta de
  intercambio y una persona la revisará.
follow_up_trade_3: >-
  Hola {contact}, si algún día quieres intercambiar, escríbenos por aquí. Si no, no hace falta que
  respondas.
follow_up_redirect_1: >-
  Hola {contact}, nos gustaría hablar de un intercambio en nuestra cuenta {base_account}, porque
  tiene un inventario más grande que la primera con la que tuviste contacto. Este es su perfil:
  {base_link}
follow_up_redirect_2: >-
  Hola {contact}, te proponemos intercambiar con nuestra cuenta {base_account}, que tiene un
  inventario más grande. Puedes enviarle una oferta y una persona la revisará: {base_link}
follow_up_redirect_3: >-
  Hola {contact}, si no te interesa intercambiar, no hace falta que respondas. Si te interesa,
  nuestra cuenta {base_account} tiene un inventario más grande donde elegir: {base_link}
