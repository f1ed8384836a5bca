# A budget that is used up holds a Turn until an admin raises it. The limits are in app/policy.yaml.
settings: {OFFICE_URL: $OUTSIDE_URL, OFFICE_TOKEN: fake-office-6d2a9c}
scenarios:
  - name: A person's budget holds the Turn, they are told when it resets, and it goes on once raised
    covers: [budget, pause, audit]
    through: all
    when:
      - send: {text: "Who is on call?"}
      - raiseBudget: 150000
    model: [{calls: [{name: roster}], tokens: 100000}, say: "Kim."]
    then:
      turns: &goes-on [{source: entry, actor: entry, status: completed}]
      requests: &after-the-raise [{}, {parts: [{}, {tag: budget-freed}], extendsPrevious: true}]
      notices:
        - "The budget for ... is used up: 100,000 tokens a day (budgets.person.tokens-per-day). It resets at 2..."
      directMessages: [{to: the-admin, text: "...80%..."}, {to: the-admin, text: "...is used up..."}]
      audit:
        budget.reached: [{actor: asker, detail: budgets.person.tokens-per-day}]
        budget.raised: [{actor: the-admin}]

  - name: A channel's budget holds whatever work is done there
    covers: [budget, pause]
    through: all
    given: {channel: {id: C0099}}
    when:
      - send: {text: "Who is on call?"}
      - raiseBudget: 2000
    model: [{calls: [{name: roster}], tokens: 1000}, say: "Kim."]
    then:
      turns: *goes-on
      requests: *after-the-raise
      notices: ["The budget for this channel is used up: 1,000 tokens a day (budgets.channels.C0099.tokens-per-day)..."]

  - name: A task's budget holds its run, though its creator has no limit
    covers: [budget, pause]
    through: [scheduled-task, event-task]
    when:
      - send: {actor: sam, text: "Tag the build."}
      - raiseBudget: 300000
    model: [{calls: [{name: tag}], tokens: 200000}, say: "Tagged."]
    then:
      turns: *goes-on
      requests: *after-the-raise
      notices: ["The budget for this task is used up: 200,000 tokens a day (budgets.task.tokens-per-day)..."]

  - name: What a child spends counts for its parent's task
    covers: [budget]
    through: [scheduled-task]
    when:
      - send: {actor: sam, text: "Have a novel written."}
      - release
    model:
      - calls: [{name: spawnAgent, arguments: {task: "Write a novel."}}]
      - say: "I have asked."
    childModel: [{say: "It was a dark night.", tokens: 200000, hold: true}]
    then:
      child: {turns: [{status: completed}]}
      turns: [{status: paused}]
      notices: ["The budget for this task is used up..."]

  - name: One person's budget holds nobody else, and still holds them after a crash
    covers: [budget, crash]
    given: {visibility: public}
    when:
      - web: {actor: pat, text: "Write a novel."}
      - crash
      - web: {actor: pat, text: "And a sequel."}
      - web: {actor: kim, text: "What day is it?"}
    model: [{say: "It was a dark night.", tokens: 100000}, say: "Friday."]
    then:
      turns: [{actor: pat, status: completed}, {actor: pat, status: paused}, {actor: kim, status: completed}]
