# What stops a Turn that would run on, under default settings.
scenarios:
  - name: A model that repeats a failing call is told so, and then its Turn ends with a notice
    covers: [tools, failure]
    when:
      - slack: {text: "Ship it."}
    model: [&ship {calls: [{name: ship}]}, *ship, *ship, *ship, *ship, *ship, *ship, *ship, *ship, *ship, *ship, *ship, *ship, *ship, *ship]
    then:
      turns: [{status: failed, error: repeated_failure}]
      toolCalls:
        - &plain {result: "RuntimeError: the disk is full"}
        - *plain
        - &told {result: "RuntimeError: the disk is full...You have repeated this same call..."}
        - *told
        - *told
        - *told
        - *told
        - *told
        - *told
        - *told
        - *told
        - *told
        - *told
        - *told
        - *told
      slackPosts: [{text: "...The same call to ship failed 15 times..."}]

  - name: A call that fails again after other work has moved on is no repetition
    covers: [tools]
    when:
      - web: {text: "Ship it."}
    model:
      - calls: [{name: ship}]
      - calls: [{name: ship}]
      - calls: [{name: save, arguments: {v: "a fix"}}]
      - calls: [{name: ship}]
      - say: "It does not ship."
    then:
      turns: [{status: completed}]
      toolCalls: [{}, {}, {status: ok}, {result: "RuntimeError: the disk is full"}]
