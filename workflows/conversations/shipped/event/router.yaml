# The examples are model-written and model-labelled, and the conference is made up.
name: event
owner: ops
description: Routes the chat on a conference site.
flows:
  tickets:
    description: Wants to buy or book passes, starts a delegate enquiry, or accepts help with it.
    workflow: event-tickets
    pages:
      - /tickets
      - /register
    offers:
      - Would you like help booking passes?
      - Shall I start a booking for you?
      - Do you want to buy a ticket?
      - I can help you book tickets.
      - Shall I start a delegate enquiry?
      - Would you like me to reserve a pass?
      - Want me to get you registered?
      - Would you like to book one?
      - Can I help you with tickets?
      - Ready to book?
      - Would you like help with a delegate pass enquiry?
      - Shall I reserve your place?
      - Would you like help registering?
      - Want help getting a badge?
      - Shall I help you buy one?
      - ¿Quieres que te ayude a comprar entradas?
      - Voulez-vous réserver des billets ?
      - Soll ich Tickets für Sie buchen?
    examples:
      - I want to buy a ticket
      - I'd like to book two passes
      - book me a VIP pass
      - can I buy tickets here?
      - help me register for the conference
      - we need 5 delegate passes
      - sign me up as a delegate
      - I'd like to start a delegate enquiry
      - get me a standard ticket
      - quiero comprar entradas
      - je voudrais acheter un billet
      - ich möchte Tickets kaufen
    details:
      - standard
      - VIP
      - vip please
      - the standard one
      - two VIP
      - 3 standard
      - make it VIP
      - standard is fine
      - actually switch to standard
      - upgrade that to VIP
      - 2 passes
      - just one ticket
      - make that four tickets
      - change it to 3 passes
      - one for me and one for my colleague
      - we are a team of six
      - can you make it two instead?
      - can I change to VIP?
      - the 495 one
      - the more expensive one
      - cancel the booking
      - cancel the tickets
      - they're for our sponsorship team
      - two, our sponsor is paying
      - one, I'm mainly coming for the AI sessions
      - three, we're exhibiting as well
      - VIP, because the agenda looks great
      - put it on a company invoice
      - my colleague is a speaker so only one
      - dos VIP
      - estándar por favor
      - deux standard
      - zwei VIP bitte
      - due standard
      - twee standaard
  spex:
    description: Asks for help to sponsor or exhibit, or accepts an introduction.
    workflow: event-spex
    pages:
      - /sponsor
      - /exhibit
    offers:
      - Would you like an introduction to our sponsorship team?
      - Shall I introduce you to the partnerships team?
      - Do you want help sponsoring or exhibiting?
      - I can put you in touch with our exhibition team.
      - Shall I start a sponsorship enquiry?
      - Would you like help booking a stand?
      - Want me to connect you with the sponsorship manager?
      - Would you like an introduction?
      - Shall I introduce you?
      - Can I help you get a booth?
      - Shall I pass your details to the commercial team?
      - Would you like help becoming a sponsor?
      - Would you like to exhibit?
      - ¿Quieres que te presente al equipo de patrocinio?
      - Voulez-vous une mise en relation avec l'équipe sponsoring ?
      - Soll ich Sie mit dem Sponsoring-Team verbinden?
    examples:
      - help me sponsor the event
      - we want to sponsor
      - we'd like to exhibit
      - I want to book a booth
      - introduce me to the sponsorship team
      - can you help us get a stand?
      - start a sponsorship enquiry
      - my company wants to become a sponsor
      - queremos patrocinar el evento
      - nous souhaitons exposer
      - wir möchten Aussteller werden
    details:
      - sponsor
      - exhibit
      - sponsoring
      - exhibiting please
      - sponsorship
      - a booth
      - just a stand
      - both sponsor and exhibit
      - Acme Ltd
      - Example Corp
      - the company is Northwind GmbH
      - we're Contoso
      - I work at Globex
      - our company is called Initech
      - "company name: Umbrella Inc"
      - Ticket Systems Ltd
      - we are Agenda Software
      - we sell ticketing software
      - we make scheduling tools
      - we're a payments startup
      - a security vendor
      - our budget is about 10k
      - the gold package
      - a small booth near the entrance
      - we'd prefer a corner stand
      - actually exhibit rather than sponsor
      - something that includes a few passes
      - ideally with tickets for our staff included
      - we'd like our logo on the agenda
      - we want to reach banks
      - mostly lead generation and brand awareness
      - I'm the marketing manager
      - cancel the sponsorship enquiry
      - la empresa es Ejemplo SA
      - notre société est Exemple SARL
      - die Firma heißt Beispiel GmbH
  agenda:
    description: Wants a personal agenda built, changed or mailed.
    workflow: event-agenda
    pages:
      - /agenda
    offers:
      - Would you like me to build you a personal agenda?
      - Shall I put together a schedule for you?
      - I can create an agenda around your interests.
      - Do you want a personalised agenda?
      - Want me to pick sessions for you?
      - Shall I email you your agenda?
      - Would you like help planning your days?
      - Shall I build one for you?
      - Can I tailor the programme to you?
      - Would you like a custom itinerary?
      - Shall I update your agenda?
      - ¿Quieres que te prepare una agenda personalizada?
      - Voulez-vous un programme personnalisé ?
      - Soll ich Ihnen eine persönliche Agenda erstellen?
    examples:
      - build me an agenda
      - create a personal schedule for me
      - email me my agenda
      - change my agenda
      - help me plan my days
      - pick sessions for me
      - make me a personalised agenda about AI
      - plan my itinerary for the conference
      - hazme una agenda personalizada
      - créez mon programme personnalisé
      - erstelle mir eine persönliche Agenda
    details:
      - AI
      - payments
      - security
      - leadership
      - AI and payments
      - security and leadership please
      - mostly AI
      - I'm interested in payments
      - I care about fraud and security
      - machine learning and fintech
      - all four tracks
      - add leadership
      - also security
      - drop payments
      - less AI, more security
      - only the first day
      - mornings only
      - nothing before 10
      - keep the afternoon free
      - I'm a CTO
      - I work in compliance
      - I like hands-on workshops
      - no sponsor talks
      - skip the sponsored sessions
      - I'm interested in sponsorship trends
      - ticketing and payments
      - leave time to visit the exhibitors
      - leave a gap for the expo stands
      - I already have my ticket
      - I have a VIP pass
      - I'm a sponsor, so mostly leadership
      - talks about buying AI tools
      - cancel the agenda
      - IA y pagos
      - sécurité et paiements
      - KI und Sicherheit
information:
  description: >-
    A factual question, a hotel tip, an article, a greeting or thanks. That includes prices, what a
    badge includes, whether sponsoring or exhibiting is possible, dates, speakers and where to find
    the agenda. It starts nothing.
  answers:
    - answer: Hello! Ask me anything about the conference.
      questions:
        - hello
        - hi there
        - good morning
        - hola
        - bonjour
        - hallo
    - answer: You are welcome.
      questions:
        - thanks
        - thank you very much
        - cheers, that helps
        - gracias
        - merci
        - danke
    - answer: A standard pass is EUR 495 and a VIP pass is EUR 995. Would you like help booking passes?
      offer: tickets
      questions:
        - how much is a ticket?
        - what do passes cost?
        - ticket prices
        - how much is the VIP pass?
        - what is the price of a standard pass?
        - ¿cuánto cuesta la entrada?
        - combien coûte un billet ?
        - was kostet ein Ticket?
    - answer: A standard badge includes every talk, the exhibition and lunch. VIP adds reserved seats, the lounge and the speakers' dinner. Would you like help booking passes?
      offer: tickets
      questions:
        - what does a badge include?
        - what's included in the VIP pass?
        - what is the difference between standard and VIP?
        - is lunch included in my ticket?
        - what do I get with a standard pass?
    - answer: Groups pay the usual price for each pass, and there are no discount codes at present.
      questions:
        - is there a group discount?
        - do you have student prices?
        - is there an early bird rate?
        - any promo codes?
    - answer: The conference runs on 14 and 15 October, from 09:00 to 17:30.
      questions:
        - when is the conference?
        - what are the dates?
        - what time does it start?
        - how many days is the event?
        - when does it finish?
    - answer: It is at the Example Congress Centre. Directions and parking are at https://example.com/venue.
      questions:
        - where is the venue?
        - where is the conference held?
        - how do I get there?
        - is there parking?
        - what's the address?
    - answer: Several hotels are within a short walk of the venue. They are listed at https://example.com/hotels.
      questions:
        - can you recommend a hotel?
        - where should I stay?
        - any hotels near the venue?
        - hotel tips please
        - I need to book a hotel room
    - answer: The speakers are listed at https://example.com/speakers.
      questions:
        - who is speaking?
        - who are the keynote speakers?
        - where is the speaker list?
        - have the speakers been announced?
    - answer: The full agenda is at https://example.com/agenda. Would you like me to build you a personal agenda?
      offer: agenda
      questions:
        - where is the agenda?
        - where can I find the schedule?
        - is the programme published yet?
        - link to the agenda please
        - what's on the agenda?
    - answer: "There are four tracks: AI, payments, security and leadership. Would you like me to build you a personal agenda?"
      offer: agenda
      questions:
        - what tracks are there?
        - what topics are covered?
        - are there sessions on AI?
        - is there a security track?
    - answer: Yes, companies can sponsor the conference. Would you like an introduction to our sponsorship team?
      offer: spex
      questions:
        - can we sponsor?
        - is it possible to sponsor the event?
        - are there sponsorship opportunities?
        - what sponsorship packages do you have?
        - how much does sponsorship cost?
    - answer: Yes, there are stands in the exhibition hall. Would you like an introduction to our exhibition team?
      offer: spex
      questions:
        - can we exhibit?
        - is it possible to have a booth?
        - are there stands available?
        - do you accept exhibitors?
        - how much is a stand?
    - answer: Passes are refunded in full until 30 days before the conference, and can be transferred at any time. Write to refunds@example.com.
      questions:
        - what is the refund policy?
        - can I get a refund?
        - are tickets refundable?
        - can I transfer my pass to a colleague?
    - answer: Articles on all four tracks are at https://example.com/articles.
      questions:
        - do you have any articles on AI?
        - recommend something to read about payments
        - where is your blog?
        - send me an article about security
    - answer: The venue is step-free, and the main stage has live captions. Tell access@example.com about any other needs, including diet.
      questions:
        - is the venue wheelchair accessible?
        - are there captions?
        - is there vegetarian food?
        - do you cater for allergies?
    - answer: Talks are recorded, and pass holders can watch them afterwards at https://example.com/recordings.
      questions:
        - are the talks recorded?
        - is there a livestream?
        - can I watch online?
        - will slides be shared?
