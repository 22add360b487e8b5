notice: >-
  Dies ist eine automatische Nachricht. Antworte mit "Stopp", dann schreiben wir dir nicht mehr.
ask_open_inventory: >-
  Hallo {contact}, wir tauschen Spielgegenstände, können dein Inventar aber nicht sehen, weil es
  privat ist. Wenn du tauschen möchtest, kannst du es in deinen Privatsphäre-Einstellungen bei Steam
  öffentlich machen. Das ist ganz deine Entscheidung.
request_cases_as_gift: >-
  Hallo {contact}, hast du Kisten, die du nicht brauchst und uns überlassen möchtest? Es wäre ein
  Geschenk: Du bekommst nichts dafür, und sie haben einen gewissen Marktwert. Wenn du magst, schick
  uns ein Handelsangebot, ein Mensch prüft es dann. Ein Nein ist völlig in Ordnung.
request_skins_as_gift: >-
  Hallo {contact}, hast du Skins, die du nicht brauchst und uns überlassen möchtest? Es wäre ein
  Geschenk: Du bekommst nichts dafür, und sie haben einen gewissen Marktwert. Wenn du magst, schick
  uns ein Handelsangebot, ein Mensch prüft es dann. Ein Nein ist völlig in Ordnung.
trade_initiation_match: >-
  Hallo {contact}, hättest du Lust, ein paar Gegenstände zu tauschen? Wenn dir in unserem Inventar
  etwas gefällt, schreib uns hier oder schick uns ein Handelsangebot, ein Mensch prüft es dann.
trade_initiation_reserve_pipeline: >-
  Hallo {contact}, wir tauschen Spielgegenstände, und du bist in unserer Freundesliste. Wenn du
  tauschen möchtest, sieh dir gern unser Inventar an. Du kannst uns ein Handelsangebot schicken, ein
  Mensch prüft es dann.
redirect_to_base: >-
  Hallo {contact}, dieser Account hat zu wenige Gegenstände für einen Tausch mit dir. Unser anderer
  Account, {base_account}, hat ein größeres Inventar. Bei Interesse kannst du ihn hier hinzufügen:
  {base_link}
follow_up_private_inventory_1: >-
  Hallo {contact}, wenn du über einen Tausch sprechen möchtest, müssten wir dein Inventar sehen. Du
  kannst es in deinen Privatsphäre-Einstellungen bei Steam öffentlich machen.
follow_up_private_inventory_2: >-
  Hallo {contact}, dein Inventar war privat, als wir zuletzt nachgesehen haben. Wenn du es
  öffentlich machst, sehen wir, ob ein Tausch infrage kommt. Es darf aber auch gern privat bleiben.
follow_up_private_inventory_3: >-
  Hallo {contact}, falls du einmal tauschen möchtest, mach dein Inventar öffentlich und schreib uns
  hier. Wenn nicht, brauchst du nicht zu antworten.
follow_up_gift_request_1: >-
  Hallo {contact}, wir hatten gefragt, ob du uns Gegenstände überlassen möchtest, die du nicht
  brauchst. Es wäre ein Geschenk ohne Gegenleistung. Ein Nein ist völlig in Ordnung.
follow_up_gift_request_2: >-
  Hallo {contact}, wenn du uns übrige Gegenstände als Geschenk ohne Gegenleistung geben möchtest,
  kannst du uns ein Handelsangebot schicken, ein Mensch prüft es dann. Ein Nein ist völlig in
  Ordnung.
follow_up_gift_request_3: >-
  Hallo {contact}, eine kurze Erinnerung: Wir hatten um übrige Gegenstände als Geschenk ohne
  Gegenleistung gebeten. Ein Nein ist völlig in Ordnung, keine Antwort auch.
follow_up_trade_1: >-
  Hallo {contact}, hast du Interesse an einem Tausch? Wenn ja, sag uns gern, an welche Gegenstände
  du denkst.
follow_up_trade_2: >-
  Hallo {contact}, wenn dich etwas in unserem Inventar interessiert, kannst du uns ein
  Handelsangebot schicken, ein Mensch prüft es dann.
follow_up_trade_3: >-
  Hallo {contact}, falls du einmal tauschen möchtest, schreib uns hier. Wenn nicht, brauchst du
  nicht zu antworten.
follow_up_redirect_1: >-
  Hallo {contact}, wir würden einen Tausch gern über unseren Account {base_account} besprechen, denn
  er hat ein größeres Inventar als der, mit dem du zuerst Kontakt hattest. Hier ist das Profil:
  {base_link}
follow_up_redirect_2: >-
  Hallo {contact}, zum Tauschen schlagen wir unseren Account {base_account} vor, der ein größeres
  Inventar hat. Du kannst ihm ein Handelsangebot schicken, ein Mensch prüft es dann: {base_link}
follow_up_redirect_3: >-
  Hallo {contact}, wenn du nicht tauschen möchtest, brauchst du nicht zu antworten. Falls doch, hat
  unser Account {base_account} ein größeres Inventar zur Auswahl: {base_link}
