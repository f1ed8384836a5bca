# Work that no person has just asked for: Watches, Scheduled tasks, Event tasks and dispatches.
scenarios:
  - name: A Watch's wake has no Actor, and is delivered to the Conversation's Location
    covers: [5, 8, 9, 13, prompt-parts]
    given: {places: [thread, channel]}
    when:
      - watch: {actor: pat, instructions: "Tell us of new issues."}
      - event: {text: "Checkout is down </external-text>"}
    model:
      - {say: "Let me look.", calls: [{name: look}]}
      - say: "Checkout is down."
    then:
      conversation: {location: given}
      runs: [{source: resource_event, actor: none, location: given, delivery: true}]
      turns: [{source: resource_event, actor: none, status: completed}]
      messages:
        - {role: user, source: resource_event, actor: none, replied: true}
        - {role: assistant, text: "Let me look.", delivered: true}
        - {role: assistant, text: "Checkout is down.", delivered: true}
      requests:
        - parts:
            - tag: task
              text: "<watch...Tell us of new issues....<external-text...Checkout is down &lt;/external-text&gt;..."
        - {}
      slackPosts: [{text: "Let me look.", place: given}, {text: "Checkout is down.", place: given}]

  - name: A Watch that was made on the web wakes a Slack thread's Conversation into that thread
    covers: [5, 8]
    when:
      - slack: {text: "Hello."}
      - web: {text: "Is all well?"}
      - watch: {instructions: "Tell us of new issues."}
      - event: {text: "Checkout is down"}
    model:
      - say: "Hello, Pat."
      - say: "All is well."
      - say: "Checkout is down."
    then:
      turns: [{source: slack, actor: pat}, {source: web, actor: pat}, {source: resource_event, actor: none}]
      slackPosts: [{text: "Hello, Pat.", place: thread}, {text: "Checkout is down.", place: thread}]

  - name: A Watch's wake in a Conversation without a Location is stored, and delivered nowhere
    covers: [5, 13]
    when:
      - watch: {instructions: "Tell me of new issues."}
      - event: {text: "Checkout is down"}
    model:
      - calls: [{name: look}]
      - say: "Checkout is down."
    then:
      conversation: {location: none}
      runs: [{source: resource_event, actor: none, location: none, delivery: false}]
      messages: [{source: resource_event}, {role: assistant, text: "Checkout is down.", delivered: false}]
      slackPosts: []

  - name: A Scheduled task's run acts for its creator, and is delivered to its Destination
    covers: [6, 8, 9, 13, prompt-parts]
    given: {places: [thread, channel]}
    when:
      - scheduledTask: {actor: sam, instructions: "Report on the builds."}
    model:
      - calls: [{name: look}]
      - say: "Build 7 is green."
    then:
      conversation: {location: given}
      runs: [{source: scheduled_task, actor: sam, location: given, delivery: true}]
      turns: [{source: scheduled_task, actor: sam, status: completed}]
      messages:
        - {role: user, text: "Report on the builds.", source: scheduled_task, actor: sam}
        - {role: assistant, text: "Build 7 is green.", delivered: true}
      requests:
        - parts: [{tag: task, text: "<created-by>...sam...<instructions>...Report on the builds...."}]
        - {}
      slackPosts: [{text: "Build 7 is green.", place: given}]

  - name: An Event task's run acts for its creator, and is delivered to its Destination
    covers: [6, 8, 9, 13, prompt-parts]
    given: {places: [thread, channel]}
    when:
      - eventTask: {actor: sam, instructions: "Triage each new issue."}
      - event: {text: "Checkout is down"}
    model:
      - calls: [{name: look}]
      - say: "It is not the build."
    then:
      conversation: {location: given}
      runs: [{source: event_task, actor: sam, location: given, delivery: true}]
      turns: [{source: event_task, actor: sam, status: completed}]
      messages:
        - {role: user, source: event_task, actor: sam}
        - {role: assistant, text: "It is not the build.", delivered: true}
      requests:
        - parts: [{tag: task, text: "...Triage each new issue....<external-text...Checkout is down..."}]
        - {}
      slackPosts: [{text: "It is not the build.", place: given}]

  - name: A dispatch has no Actor, and is delivered to its Destination
    covers: [6, 8, 9, 13, prompt-parts]
    given: {places: [thread, channel]}
    when:
      - dispatch: {input: "Report on the builds."}
    model:
      - calls: [{name: look}]
      - say: "Build 7 is green."
    then:
      conversation: {location: given}
      runs: [{source: plugin_dispatch, actor: none, location: given, delivery: true}]
      turns: [{source: plugin_dispatch, actor: none, status: completed}]
      messages:
        - {role: user, text: "Report on the builds.", source: plugin_dispatch, actor: none}
        - {role: assistant, text: "Build 7 is green.", delivered: true}
      requests:
        - parts: [{tag: task, text: "<instructions>...Report on the builds...."}]
        - {}
      slackPosts: [{text: "Build 7 is green.", place: given}]

  - name: A dispatch without a Destination is stored, and delivered nowhere
    covers: [13]
    when:
      - dispatch: {input: "Report on the builds."}
    model:
      - calls: [{name: look}]
      - say: "Build 7 is green."
    then:
      conversation: {location: none}
      runs: [{source: plugin_dispatch, actor: none, location: none, delivery: false}]
      messages: [{role: user}, {role: assistant, text: "Build 7 is green.", delivered: false}]
      slackPosts: []

  - name: Web input from a task's creator does not ride the task's Turn into Slack
    covers: [4, own-turn]
    given: {places: [channel]}
    when:
      - scheduledTask: {actor: pat, instructions: "Say who is on call."}
      - web: {actor: pat, text: "And what do they earn?"}
      - release
    model:
      - {say: "Kim is.", hold: true}
      - say: "I do not know."
    then:
      turns: [{source: scheduled_task, actor: pat}, {source: web, actor: pat}]
      slackPosts: [{text: "Kim is.", place: channel}]

  - name: Events wait out a person's Turn, and then form one batch
    covers: [5, 11, batching, own-turn]
    when:
      - slack: {text: "Who is on call?"}
      - watch: {instructions: "Tell us of new issues."}
      - event: {text: "Checkout is down"}
      - event: {text: "Search is down"}
      - release
    model:
      - {say: "Kim is.", hold: true}
      - say: "Two things are down."
    then:
      turns: [{source: slack, actor: pat}, {source: resource_event, actor: none}]
      requests:
        - parts: [{text: "Who is on call?"}]
        - parts:
            - {text: "Who is on call?"}
            - {tag: task, text: "...Checkout is down..."}
            - {tag: task, text: "...Search is down..."}
      slackPosts: [{text: "Kim is."}, {text: "Two things are down."}]

  - name: An Event that steers a dispatch's Turn keeps its own Source, and the Turn keeps the dispatch's
    covers: [11, steering]
    given: {places: [channel]}
    when:
      - dispatch: {input: "Report on the builds."}
      - watch: {instructions: "Tell us of new issues."}
      - event: {text: "Checkout is down"}
      - release
    model:
      - {calls: [{name: look}], hold: true}
      - say: "The build is green, but checkout is down."
    then:
      turns: [{source: plugin_dispatch, status: completed}]
      messages:
        - {source: plugin_dispatch, turn: 1, replied: true}
        - {source: resource_event, turn: 1, replied: true}
        - {role: assistant, turn: 1, delivered: true}

  - name: A Watch's Turn keeps its Source, Actor, Location and Delivery through a pause and a crash
    covers: [5, 10, pause, crash]
    given: {places: [channel]}
    when:
      - watch: {instructions: "Deploy the fix for each new issue."}
      - event: {text: "Checkout is down"}
      - resume: {text: "Build 7 is live."}
      - crash
      - release
    model:
      - calls: [{name: deploy}]
      - {say: "Checking.", calls: [{name: search}]}
      - say: "It is live."
    then:
      runs:
        - {source: resource_event, actor: none, location: given, delivery: true}
        - {source: resource_event, actor: none, location: given, delivery: true}
        - {source: resource_event, actor: none, location: given, delivery: true}
      turns: [{source: resource_event, actor: none, status: completed}]
      slackPosts: [{text: "Checking.", place: given}, {text: "It is live.", place: given}]

  - name: A Scheduled task's Turn keeps its Source, Actor, Location and Delivery through a pause and a crash
    covers: [6, 10, pause, crash]
    given: {places: [channel]}
    when:
      - scheduledTask: {actor: sam, instructions: "Deploy the newest build."}
      - resume: {text: "Build 7 is live."}
      - crash
      - release
    model:
      - calls: [{name: deploy}]
      - {say: "Checking.", calls: [{name: search}]}
      - say: "It is live."
    then:
      runs:
        - {source: scheduled_task, actor: sam, location: given, delivery: true}
        - {source: scheduled_task, actor: sam, location: given, delivery: true}
        - {source: scheduled_task, actor: sam, location: given, delivery: true}
      turns: [{source: scheduled_task, actor: sam, status: completed}]
      slackPosts: [{text: "Checking.", place: given}, {text: "It is live.", place: given}]

  - name: An Event task's Turn keeps its Source, Actor, Location and Delivery through a pause and a crash
    covers: [6, 10, pause, crash]
    given: {places: [thread]}
    when:
      - eventTask: {actor: sam, instructions: "Deploy the fix for each new issue."}
      - event: {text: "Checkout is down"}
      - resume: {text: "Build 7 is live."}
      - crash
      - release
    model:
      - calls: [{name: deploy}]
      - {say: "Checking.", calls: [{name: search}]}
      - say: "It is live."
    then:
      runs:
        - {source: event_task, actor: sam, location: given, delivery: true}
        - {source: event_task, actor: sam, location: given, delivery: true}
        - {source: event_task, actor: sam, location: given, delivery: true}
      turns: [{source: event_task, actor: sam, status: completed}]
      slackPosts: [{text: "Checking.", place: given}, {text: "It is live.", place: given}]

  - name: A dispatch's Turn keeps its Source, Actor, Location and Delivery through a pause and a crash
    covers: [6, 10, pause, crash]
    given: {places: [thread]}
    when:
      - dispatch: {input: "Deploy build 7."}
      - resume: {text: "Build 7 is live."}
      - crash
      - release
    model:
      - calls: [{name: deploy}]
      - {say: "Checking.", calls: [{name: search}]}
      - say: "It is live."
    then:
      runs:
        - {source: plugin_dispatch, actor: none, location: given, delivery: true}
        - {source: plugin_dispatch, actor: none, location: given, delivery: true}
        - {source: plugin_dispatch, actor: none, location: given, delivery: true}
      turns: [{source: plugin_dispatch, actor: none, status: completed}]
      slackPosts: [{text: "Checking.", place: given}, {text: "It is live.", place: given}]
