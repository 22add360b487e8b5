notice: >-
  This is an automated message. Reply "stop" and we will not write to you again.
ask_open_inventory: >-
  Hi {contact}, we trade game items, but your inventory is private, so we can't see it. If you are
  interested in trading, you can make it public in your Steam privacy settings. It's up to you.
request_cases_as_gift: >-
  Hi {contact}, if you have cases you don't want, would you consider giving them to us? It would be
  a gift: you would get nothing in return, and they do have some market value. If you'd like to,
  send us a trade offer and a person will review it. No is a perfectly fine answer.
request_skins_as_gift: >-
  Hi {contact}, if you have skins you don't want, would you consider giving them to us? It would be
  a gift: you would get nothing in return, and they do have some market value. If you'd like to,
  send us a trade offer and a person will review it. No is a perfectly fine answer.
trade_initiation_match: >-
  Hi {contact}, would you be interested in trading some items? If you see something you like in our
  inventory, tell us here or send us a trade offer, and a person will review it.
trade_initiation_reserve_pipeline: >-
  Hi {contact}, we trade game items, and you are on our friends list. If you'd like to trade, have a
  look at our inventory. You can send us a trade offer, and a person will review it.
redirect_to_base: >-
  Hi {contact}, this account has too few items for a trade with you. Our other account,
  {base_account}, has a larger inventory. If you are interested, you can add it here: {base_link}
follow_up_private_inventory_1: >-
  Hi {contact}, if you'd like to talk about a trade, we would need to see your inventory. You can
  make it public in your Steam privacy settings.
follow_up_private_inventory_2: >-
  Hi {contact}, your inventory was private when we last looked. If you make it public, we can see
  whether a trade makes sense. Keeping it private is fine too.
follow_up_private_inventory_3: >-
  Hi {contact}, if you ever want to trade, make your inventory public and write to us here. If not,
  there is no need to reply.
follow_up_gift_request_1: >-
  Hi {contact}, we asked whether you'd like to give us items you don't want. It would be a gift,
  with nothing in return. It's fine to say no.
follow_up_gift_request_2: >-
  Hi {contact}, if you'd like to give us spare items as a gift, with nothing in return, you can send
  us a trade offer and a person will review it. It's fine to say no.
follow_up_gift_request_3: >-
  Hi {contact}, a short reminder that we asked for spare items as a gift, with nothing in return.
  It's fine to say no, or not to reply at all.
follow_up_trade_1: >-
  Hi {contact}, are you interested in a trade? If so, tell us which items you have in mind.
follow_up_trade_2: >-
  Hi {contact}, if anything in our inventory interests you, you can send us a trade offer and a
  person will review it.
follow_up_trade_3: >-
  Hi {contact}, if you ever feel like trading, write to us here. If not, there is no need to reply.
follow_up_redirect_1: >-
  Hi {contact}, we'd like to talk about a trade on our account {base_account}, because it has a
  larger inventory than the one you first had contact with. Here is its profile: {base_link}
follow_up_redirect_2: >-
  Hi {contact}, we suggest trading with our account {base_account}, which has a larger inventory.
  You can send it a trade offer, and a person will review it: {base_link}
follow_up_redirect_3: >-
  Hi {contact}, there is no need to reply if you are not interested in trading. If you are, our
  account {base_account} has a larger inventory to choose from: {base_link}
