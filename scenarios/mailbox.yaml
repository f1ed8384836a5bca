# Which inputs share a Turn, and how the mailbox moves on when a Turn ends badly.
scenarios:
  - name: Waiting inputs of one Actor form one batch, with a prompt part each
    covers: [11, batching, own-turn]
    given: {visibility: public}
    when:
      - web: {actor: sam, text: "Who is on call?"}
      - send: {text: "One."}
      - send: {text: "Two."}
      - release
    model:
      - {say: "Kim is.", hold: true}
      - say: "One and two."
    then:
      turns:
        - {source: web, actor: sam, status: completed}
        - {source: entry, actor: entry, status: completed}
      messages:
        - {text: "Who is on call?", turn: 1}
        - {text: "One.", source: entry, actor: entry, turn: 2, replied: true}
        - {text: "Two.", source: entry, actor: entry, turn: 2, replied: true}
        - {text: "Kim is.", turn: 1}
        - {text: "One and two.", turn: 2}
      requests:
        - parts: [{text: "Who is on call?"}]
        - parts:
            - {text: "Who is on call?"}
            - {tag: current-instruction, text: "One."}
            - {tag: current-instruction, text: "Two."}
      steps: [user_input, model_response, user_input, model_response]

  - name: Another Actor waits for their own Turn, and nobody jumps the queue
    covers: [own-turn]
    given: {visibility: public}
    when:
      - send: {actor: pat, text: "First."}
      - send: {actor: sam, text: "Second."}
      - send: {actor: pat, text: "Third."}
      - release
    model:
      - {say: "To the first.", hold: true}
      - say: "To the second."
      - say: "To the third."
    then:
      turns:
        - {actor: pat, status: completed}
        - {actor: sam, status: completed}
        - {actor: pat, status: completed}
      requests:
        - parts: [{text: "First."}]
        - parts: [{text: "First."}, {attributes: 'author="sam...', text: "Second."}]
        - parts: [{text: "First."}, {text: "Second."}, {attributes: 'author="pat...', text: "Third."}]

  - name: Web input does not ride the same person's Slack Turn into Slack
    covers: [4, own-turn]
    when:
      - slack: {actor: pat, text: "Who is on call?"}
      - web: {actor: pat, text: "And what do they earn?"}
      - release
    model:
      - {say: "Kim is.", hold: true}
      - say: "I do not know."
    then:
      turns: [{source: slack, actor: pat}, {source: web, actor: pat}]
      slackPosts: [{text: "Kim is."}]

  - name: A Slack message without a mention starts no Turn, and is context for the next
    covers: [1, prompt-parts]
    when:
      - slack: {text: "Who is on call?"}
      - slack: {actor: sam, text: "Kim is away. </thread-context>", mention: false}
      - slack: {text: "Who else?"}
    model:
      - say: "Kim is."
      - say: "Lee."
    then:
      turns: [{actor: pat}, {actor: pat}]
      messages: [{turn: 1}, {turn: 1}, {role: user, actor: sam, turn: 0}, {turn: 2}, {turn: 2}]
      requests:
        - {}
        - parts:
            - {tag: current-instruction, text: "Who is on call?"}
            - tag: thread-context
              attributes: '...authority="evidence-only"...'
              text: "...Kim is away. &lt;/thread-context&gt;..."
            - {tag: current-instruction, text: "Who else?"}
      slackPosts: [{text: "Kim is."}, {text: "Lee."}]

  - name: An input that arrives during the last model request is answered too
    covers: [11, steering]
    when:
      - send: {text: "What day is it?"}
      - send: {text: "And the month?"}
      - release
    model:
      - {say: "Friday.", hold: true}
      - say: "March."
    then:
      turns: [{source: entry, status: completed}]
      messages:
        - {text: "What day is it?", replied: true}
        - {text: "And the month?", source: entry, replied: true}
        - {text: "Friday."}
        - {text: "March."}

  - name: Cancel drops the model request, and the next input is answered
    covers: [cancel]
    when:
      - send: {text: "Write a novel."}
      - cancel
      - send: {text: "A line will do."}
    model:
      - {say: "It was a dark night.", hold: true}
      - say: "Here is a line."
    then:
      turns: [{status: cancelled}, {status: completed}]
      messages:
        - {role: user, turn: 1, replied: false}
        - {role: user, turn: 2}
        - {role: assistant, text: "Here is a line.", turn: 2}
      steps: [user_input, user_input, model_response]

  - name: Cancel withdraws the input that waited to steer, and the model never reads it
    covers: [cancel, steering]
    when:
      - send: {text: "Write a novel."}
      - send: {text: "And save it."}
      - cancel
      - send: {text: "A line will do."}
    model:
      - {say: "It was a dark night.", hold: true}
      - say: "Here is a line."
    then:
      turns: [{status: cancelled}, {status: completed}]
      messages:
        - {text: "Write a novel.", turn: 1}
        - {text: "And save it.", turn: 1, replied: false}
        - {text: "A line will do.", turn: 2}
        - {text: "Here is a line.", turn: 2}
      requests:
        - {}
        - parts: [{text: "Write a novel."}, {text: "A line will do."}]

  - name: Cancel withdraws a Slack Turn's steers, and leaves another Delivery and another person their Turns
    covers: [cancel, own-turn]
    when:
      - slack: {actor: pat, text: "Write a novel."}
      - slack: {actor: pat, text: "And save it."}
      - web: {actor: pat, text: "What day is it?"}
      - slack: {actor: sam, text: "Who is on call?"}
      - slack: {actor: pat, text: "And ship it."}
      - cancel
    model:
      - {say: "It was a dark night.", hold: true}
      - say: "Friday."
      - say: "Kim is."
    then:
      turns:
        - {source: slack, actor: pat, status: cancelled}
        - {source: web, actor: pat, status: completed}
        - {source: slack, actor: sam, status: completed}
      slackPosts: [{text: "Kim is."}]

  - name: Cancel loses no input of another person
    covers: [cancel, own-turn]
    given: {visibility: public}
    when:
      - send: {actor: pat, text: "Write a novel."}
      - send: {actor: sam, text: "Who is on call?"}
      - cancel
    model:
      - {say: "It was a dark night.", hold: true}
      - say: "Kim is."
    then:
      turns: [{actor: pat, status: cancelled}, {actor: sam, status: completed}]
      messages: [{actor: pat}, {actor: sam, replied: true}, {text: "Kim is.", turn: 2}]

  - name: A Turn that keeps failing leaves one notice, and the mailbox moves on
    covers: [failure, retry]
    when:
      - send: {text: "What changed?"}
      - send: {text: "Try again."}
    model: [{cut: "Two"}, {say: ""}, {error: 500}, {cut: "Two com"}, {say: ""}, {say: "Two commits."}]
    then:
      turns: [{status: failed, error: model_unavailable}, {status: completed, error: none}]
      messages:
        - {role: user, turn: 1}
        - {role: system, turn: 1}
        - {role: user, turn: 2}
        - {role: assistant, text: "Two commits.", turn: 2}
      steps: [user_input, user_input, model_response]

  - name: A refused key fails the Turn at once, and the notice names the setting
    covers: [failure]
    when:
      - send: {text: "What changed?"}
    model:
      - error: 401
    then:
      turns: [{status: failed, error: model_credentials}]
      messages: [{role: user}, {role: system, text: "...OPENAI_API_KEY..."}]

  - name: After a cut stream, a rate limit and an empty reply, only the whole answer is stored
    covers: [13, retry]
    when:
      - send: {text: "What is the total?"}
    model:
      - cut: "The total is 4"
      - {error: 429, retryAfter: 0}
      - say: ""
      - say: "The total is 42"
    then:
      turns: [{status: completed}]
      messages: [{role: user}, {role: assistant, text: "The total is 42"}]
      requests: [{replies: []}, {replies: []}, {replies: []}, {replies: []}]
      steps: [user_input, model_response]
