# Plain exchanges. They hold whatever the model says, and the API shows all of it, so `--url` runs them too.
scenarios:
  - name: Each question gets a Turn and a stored answer
    covers: [13, own-turn]
    when:
      - send: {text: "Say hello."}
      - send: {text: "Now say goodbye."}
    model:
      - say: "Hello."
      - say: "Goodbye."
    then:
      turns:
        - {source: entry, actor: entry, status: completed}
        - {source: entry, actor: entry, status: completed}
      messages:
        - {role: user, text: "Say hello.", source: entry, actor: entry, turn: 1, replied: true}
        - {role: assistant, text: "Hello.", turn: 1}
        - {role: user, text: "Now say goodbye.", source: entry, actor: entry, turn: 2, replied: true}
        - {role: assistant, text: "Goodbye.", turn: 2}

  - name: Web input is stored as it was written, and its answer is delivered nowhere
    covers: [3, 13, storable-text]
    when:
      - web: {text: "Thank me for these signs: <b>&amp; '; -- é 😀 <U+0000>"}
    model:
      - say: "Thank you."
    then:
      conversation: {location: none}
      turns: [{source: web, actor: pat, status: completed}]
      messages:
        - {role: user, text: "Thank me for these signs: <b>&amp; '; -- é 😀 \uFFFD", source: web, actor: pat}
        - {role: assistant, text: "Thank you.", delivered: false}
