display_information:
  name: opsconsole
  description: Decide approvals and orders without leaving Slack.
features:
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  bot_user:
    display_name: opsconsole
    always_online: true
oauth_config:
  scopes:
    bot:
      - chat:write
      - im:history
settings:
  event_subscriptions:
    request_url: REQUEST_URL
    bot_events:
      - message.im
  interactivity:
    is_enabled: true
    request_url: REQUEST_URL
  socket_mode_enabled: false
  token_rotation_enabled: false
