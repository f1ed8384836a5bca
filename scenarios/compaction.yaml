# On a small window. A token is four characters, and a compaction keeps the newest 40% of the room.
settings: {AI_CONTEXT_TOKENS: "40000"}
app:
  tools/logs.py: |
    from junior import tool

    @tool(read_only=True)
    def read(log: str, tokens: int) -> str:
        """Read a log."""
        return log + " ok " * tokens

scenarios:
  - name: When the cut would fall inside a batch of calls, the whole batch goes
    covers: [tools]
    when:
      - web: {text: "Read the logs."}
    model:
      - calls:
          - {name: read, arguments: {log: a, tokens: 9000}}
          - {name: read, arguments: {log: b, tokens: 9000}}
      - calls:  # there is room to keep `d`, but not `c` with it
          - {name: read, arguments: {log: c, tokens: 8000}}
          - {name: read, arguments: {log: d, tokens: 1000}}
      - calls:
          - {name: read, arguments: {log: e, tokens: 4500}}
          - {name: read, arguments: {log: f, tokens: 4500}}
      - say: "All is well."
    then:
      turns: [{status: completed}]
      steps: [context_epoch_started, user_input, model_response, tool_result, tool_result, model_response]
      requests:
        - {results: []}
        - {results: ["a...", "b..."]}
        - {results: ["a...", "b...", "c...", "d..."]}
        - parts: [{tag: history-summary}, {tag: current-instruction, text: "Read the logs."}]
          results: ["e...", "f..."]
      messages: [{role: user}, {role: assistant, text: "All is well."}]
