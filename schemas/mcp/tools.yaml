# The tools of Junior's MCP server. A tool's description is that of its input. One that is not read-only needs `write`.
- name: sendMessage
  title: Send Junior a message
  inputSchema: {$ref: send-message.json}
  outputSchema: {$ref: "send-message.json#/$defs/MessageSent"}
  # The Turn that it starts may use any tool of Junior's, so it may change things anywhere.
  annotations: {readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true}

- name: waitForReply
  title: Wait for Junior's reply
  inputSchema: {$ref: wait-for-reply.json}
  outputSchema: {$ref: "wait-for-reply.json#/$defs/ReplyReport"}
  annotations: &reads {readOnlyHint: true, openWorldHint: false}

- name: stopTurn
  title: Stop Junior's work
  inputSchema: {$ref: stop-turn.json}
  outputSchema: {$ref: ../api/turns-cancelled.json}
  annotations: {readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: false}

- name: searchConversations
  title: Search Conversations
  inputSchema: {$ref: search-conversations.json}
  outputSchema: {$ref: ../api/conversation-page.json}
  annotations: *reads

- name: readConversation
  title: Read a Conversation
  inputSchema: {$ref: read-conversation.json}
  outputSchema: {$ref: "read-conversation.json#/$defs/TranscriptPage"}
  annotations: *reads

- name: listReviewItems
  title: List review items
  inputSchema: {$ref: list-review-items.json}
  outputSchema: {$ref: ../api/review-item-page.json}
  annotations: *reads

- name: listTasks
  title: List tasks
  inputSchema: {$ref: list-tasks.json}
  outputSchema: {$ref: "list-tasks.json#/$defs/TaskPages"}
  annotations: *reads
