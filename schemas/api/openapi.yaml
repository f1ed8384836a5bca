openapi: 3.1.0
info:
  title: Junior
  version: 0.1.0
  description: >-
    Talk to a team's agent, and read what it did. Absent fields are left out, never null.
    Responses may gain fields in a later release; requests with unknown fields are refused.
    A token that is over its rate limit gets 429, with `Retry-After`.
security:
  - token: []

paths:
  /health:
    get:
      operationId: getHealth
      summary: Say that the process is up
      tags: [service]
      security: []
      responses:
        "200":
          description: It is up.
          content: {application/json: {schema: {$ref: health.json}}}

  /ready:
    get:
      operationId: getReadiness
      summary: Say whether the process can reach its database, and has a thread free
      tags: [service]
      security: []
      responses:
        "200":
          description: It can.
          content: {application/json: {schema: {$ref: health.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /metrics:
    get:
      operationId: getMetrics
      summary: Give this process's metrics
      tags: [service]
      responses:
        "200":
          description: In Prometheus's text format.
          content: {text/plain: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Problem"}

  /openapi.json:
    get:
      operationId: getOpenApi
      summary: Give this document
      tags: [service]
      security: []
      responses:
        "200":
          description: The OpenAPI document.
          content: {application/json: {schema: {type: object}}}

  /api/conversations:
    post:
      operationId: createConversation
      summary: Start a Conversation
      tags: [conversations]
      requestBody:
        content: {application/json: {schema: {$ref: create-conversation.json}}}
      responses:
        "201":
          description: The new Conversation.
          content: {application/json: {schema: {$ref: conversation-report.json}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listConversations
      summary: List Conversations
      description: >-
        By last activity, newest first. Children are included. One that the caller may not read is redacted, and never
        matches `person`, `channel` or `q`. One Turn must meet all of `source`, `person` and `status`. Without `q`, a
        filtered page may be short, or empty, and still have a `nextCursor`.
      tags: [conversations]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/order"
        - name: source
          in: query
          description: The kind of a Turn's Source.
          schema: {$ref: "conversation-filter.json#/$defs/SourceKind"}
        - name: person
          in: query
          description: The id or the email of a Turn's Actor.
          schema: {type: string, minLength: 1, maxLength: 254}
        - {name: status, in: query, description: The status of a Turn., schema: {$ref: ../core/turn-status.json}}
        - {name: channel, in: query, description: The channel of its Location., schema: {$ref: ../core/slack-id.json}}
        - {name: since, in: query, description: Last active at this time or later., schema: {$ref: ../core/timestamp.json}}
        - {name: until, in: query, description: Last active before this time., schema: {$ref: ../core/timestamp.json}}
        - name: q
          in: query
          description: >-
            Words and "quoted phrases" that its title, or one of its Messages with its files' names, holds all of. Case
            and accents do not matter.
          schema: {type: string, maxLength: 200}
      responses:
        "200":
          description: One page.
          content: {application/json: {schema: {$ref: conversation-page.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/conversations/{conversationId}:
    parameters: &conversation
      - $ref: "#/components/parameters/conversationId"
    get:
      operationId: getConversation
      summary: Read a Conversation
      tags: [conversations]
      responses:
        "200":
          description: The Conversation, redacted if the caller may not read it.
          content: {application/json: {schema: {$ref: conversation-report.json}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: eraseConversation
      summary: Erase the content of a Conversation's tree
      description: >-
        For admins and the Conversation's creator. Work in progress is cancelled. The Conversation itself stays, with
        the transcript `expired`.
      tags: [conversations]
      responses:
        "204":
          description: The content is gone.
        default: {$ref: "#/components/responses/Problem"}

  /api/conversations/{conversationId}/messages:
    parameters: *conversation
    post:
      operationId: sendMessage
      summary: Send an input
      description: A repeated `idempotencyKey` gives the same id, or 409 if the text or the files differ.
      tags: [conversations]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: send-message.json}}}
      responses:
        "202":
          description: The input is committed.
          content: {application/json: {schema: {$ref: message-accepted.json}}}
        "429":
          description: The mailbox is full, or the token is over its rate limit. A repeated key is never refused so.
          headers: &wait
            Retry-After: {description: "With 429 and 503, the seconds to wait.", schema: {type: integer, minimum: 1}}
          content: {application/problem+json: {schema: {$ref: problem.json}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listMessages
      summary: Read the transcript
      description: Oldest first.
      tags: [conversations]
      parameters: &paging
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/order"
      responses:
        "200":
          description: One page.
          content: {application/json: {schema: {$ref: message-page.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/conversations/{conversationId}/files:
    parameters: *conversation
    post:
      operationId: uploadFile
      summary: Upload a file
      description: The body is the file, of up to 100 MiB. Junior sees it once an input names it in `fileIds`.
      tags: [conversations]
      parameters:
        - name: name
          in: query
          required: true
          description: The file's name.
          schema: {type: string, minLength: 1, maxLength: 255}
      requestBody:
        content: {application/octet-stream: {schema: {type: string, format: binary}}}
      responses:
        "201":
          description: The file is stored.
          content: {application/json: {schema: {$ref: ../core/file.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/conversations/{conversationId}/files/{fileId}:
    parameters:
      - $ref: "#/components/parameters/conversationId"
      - {name: fileId, in: path, required: true, schema: {$ref: ../core/id.json}}
    get:
      operationId: downloadFile
      summary: Download a Message's file
      tags: [conversations]
      responses:
        "200":
          description: Its bytes, as an attachment that no browser displays.
          content: {application/octet-stream: {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/conversations/{conversationId}/turns:
    parameters: *conversation
    get:
      operationId: listTurns
      summary: List Turns
      description: Oldest first. A caller who may not read the Conversation gets them without Actors.
      tags: [conversations]
      parameters: *paging
      responses:
        "200":
          description: One page.
          content: {application/json: {schema: {$ref: turn-page.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/conversations/{conversationId}/turns/{turnId}/timeline:
    parameters:
      - $ref: "#/components/parameters/conversationId"
      - {name: turnId, in: path, required: true, schema: {$ref: ../core/id.json}}
    get:
      operationId: getTimeline
      summary: Read what a Turn did
      description: Its inputs, model requests, tool calls, pauses, children and epochs, with their times.
      tags: [reports]
      responses:
        "200":
          description: The timeline.
          content: {application/json: {schema: {$ref: timeline.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/usage:
    get:
      operationId: getUsage
      summary: Add up Turns, tokens and cost
      description: Every Turn counts, but one that the caller may not read counts for no person.
      tags: [reports]
      parameters:
        - name: by
          in: query
          description: Any of `day`, `person`, `model` and `source`, with commas between.
          schema: {type: string, pattern: "^(day|person|model|source)(,(day|person|model|source)){0,3}$", default: day}
        - name: since
          in: query
          description: Turns that started at this time or later. Without it, the period is 30 days.
          schema: {$ref: ../core/timestamp.json}
        - name: until
          in: query
          description: Turns that started before this time.
          schema: {$ref: ../core/timestamp.json}
      responses:
        "200":
          description: The sums.
          content: {application/json: {schema: {$ref: usage-report.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/overview:
    get:
      operationId: getOverview
      summary: Give the Overview's figures
      description: Turns, failures, latency and cost by day and Source kind, and the depth of the mailboxes.
      tags: [reports]
      parameters:
        - name: period
          in: query
          description: The days up to today. Without it, 30.
          schema: {$ref: "overview-query.json#/$defs/Period"}
        - name: source
          in: query
          description: Only the Turns with this kind of Source.
          schema: {$ref: "conversation-filter.json#/$defs/SourceKind"}
      responses:
        "200":
          description: The figures.
          content: {application/json: {schema: {$ref: overview.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/failed-deliveries:
    get:
      operationId: listFailedDeliveries
      summary: List failed Deliveries
      description: Newest first. Those that the caller may read, and for an admin the others too, redacted.
      tags: [reports]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/order"
      responses:
        "200":
          description: One page.
          content: {application/json: {schema: {$ref: failed-delivery-page.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/conversations/{conversationId}/messages/{messageId}/retry:
    parameters:
      - $ref: "#/components/parameters/conversationId"
      - {name: messageId, in: path, required: true, schema: {$ref: ../core/id.json}}
    post:
      operationId: retryDelivery
      summary: Try a failed Delivery again
      description: Only the parts that did not arrive are posted, and the model is not asked. 409 unless it has failed.
      tags: [conversations]
      responses:
        "202":
          description: The try is in the mailbox.
          content: {application/json: {schema: {$ref: failed-delivery.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/conversations/{conversationId}/events:
    parameters: *conversation
    get:
      operationId: streamEvents
      summary: Follow a Conversation
      description: >-
        Server-sent events, from the Conversation's start or after `Last-Event-ID`. Each is named by its `type`.
        Stored events carry an `id`; `text.delta` and `text.reset` do not, and are never replayed.
      tags: [conversations]
      parameters:
        - name: Last-Event-ID
          in: header
          description: The `id` of the last event received.
          schema: {type: string, pattern: "^[0-9]{0,18}$"}
      responses:
        "200":
          description: A stream that stays open. The schema is that of each event's `data`.
          content: {text/event-stream: {schema: {$ref: ../core/stream-event.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/conversations/{conversationId}/cancel:
    parameters: *conversation
    post:
      operationId: cancelTurns
      summary: Cancel the running and paused Turns
      description: >-
        The inputs that waited to steer a cancelled Turn end with it. If no Turn is running yet, the caller's own
        waiting input is cancelled. Other inputs get Turns of their own.
      tags: [conversations]
      responses:
        "200":
          description: The Turns are cancelled.
          content: {application/json: {schema: {$ref: turns-cancelled.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/conversations/{conversationId}/turns/{turnId}/resume:
    parameters:
      - $ref: "#/components/parameters/conversationId"
      - {name: turnId, in: path, required: true, schema: {$ref: ../core/id.json}}
    post:
      operationId: resumeTurn
      summary: Give a paused Turn the outcome that it waits for
      description: For the Turn's Actor, or an admin if it has none. A call takes one outcome; a second gets 409.
      tags: [conversations]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: send-tool-outcome.json}}}
      responses:
        "202":
          description: The outcome is committed.
          content: {application/json: {schema: {$ref: ../core/turn.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/conversations/{conversationId}/watches:
    parameters:
      - $ref: "#/components/parameters/conversationId"
    post:
      operationId: createWatch
      summary: Follow a resource
      description: If the Conversation has a Location, only an admin or a member of its channel may.
      tags: [watches]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: create-watch.json}}}
      responses:
        "201":
          description: The new Watch.
          content: {application/json: {schema: {$ref: ../core/watch.json}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listWatches
      summary: List a Conversation's Watches
      tags: [watches]
      parameters: *paging
      responses:
        "200":
          description: One page.
          content: {application/json: {schema: {$ref: watch-page.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/conversations/{conversationId}/watches/{watchId}:
    parameters:
      - $ref: "#/components/parameters/conversationId"
      - {name: watchId, in: path, required: true, schema: {$ref: ../core/id.json}}
    patch:
      operationId: changeWatch
      summary: Change a Watch
      tags: [watches]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: change-watch.json}}}
      responses:
        "200":
          description: The Watch.
          content: {application/json: {schema: {$ref: ../core/watch.json}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteWatch
      summary: End a Watch
      tags: [watches]
      responses:
        "204":
          description: It has ended.
        default: {$ref: "#/components/responses/Problem"}

  /api/watches:
    get:
      operationId: listAllWatches
      summary: List the Watches of every Conversation that the caller may read
      tags: [watches]
      parameters: *paging
      responses:
        "200":
          description: One page, newest first.
          content: {application/json: {schema: {$ref: watch-page.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/memories:
    get:
      operationId: listMemories
      summary: List the caller's memories, and the team's
      description: Newest first. An admin gets the terminal's too, and never another person's.
      tags: [memories]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/order"
        - name: scope
          in: query
          description: Only the caller's own, or only the team's.
          schema: {$ref: ../core/memory-scope.json}
      responses:
        "200":
          description: One page.
          content: {application/json: {schema: {$ref: memory-page.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/memories/{memoryId}:
    parameters:
      - {name: memoryId, in: path, required: true, schema: {$ref: ../core/id.json}}
    delete:
      operationId: deleteMemory
      summary: Forget a memory
      description: Its creator may. So may an admin, if it is the team's or the terminal's.
      tags: [memories]
      responses:
        "204":
          description: It is forgotten.
        default: {$ref: "#/components/responses/Problem"}

  /api/destination:
    get:
      operationId: findDestination
      summary: Find the Destination for a channel's name, an issue or a link
      description: For admins, and members of that channel. A link to a message gives its thread.
      tags: [tasks]
      parameters:
        - name: channel
          in: query
          required: true
          description: A channel's name or id, or a link to a channel or to a message.
          schema: {type: string, minLength: 1, maxLength: 500}
      responses:
        "200":
          description: What a task takes as its `destination`.
          content: {application/json: {schema: {$ref: ../core/destination.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/scheduled-tasks:
    post:
      operationId: createScheduledTask
      summary: Make a Scheduled task
      description: Only an admin or a member of the channel may aim it there.
      tags: [tasks]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: create-scheduled-task.json}}}
      responses:
        "201":
          description: The new task.
          content: {application/json: {schema: {$ref: ../core/scheduled-task.json}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listScheduledTasks
      summary: List Scheduled tasks
      description: Newest first. A task of a private place is listed for its creator and for admins.
      tags: [tasks]
      parameters: *paging
      responses:
        "200":
          description: One page.
          content: {application/json: {schema: {$ref: scheduled-task-page.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/scheduled-tasks/{taskId}:
    parameters:
      - {name: taskId, in: path, required: true, schema: {$ref: ../core/id.json}}
    get:
      operationId: getScheduledTask
      summary: Read a Scheduled task
      tags: [tasks]
      responses:
        "200":
          description: The task.
          content: {application/json: {schema: {$ref: ../core/scheduled-task.json}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: changeScheduledTask
      summary: Change or pause a Scheduled task
      description: For its creator and admins.
      tags: [tasks]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: change-scheduled-task.json}}}
      responses:
        "200":
          description: The task.
          content: {application/json: {schema: {$ref: ../core/scheduled-task.json}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteScheduledTask
      summary: Delete a Scheduled task
      description: For its creator and admins.
      tags: [tasks]
      responses:
        "204":
          description: It is gone. The Conversations of its runs stay.
        default: {$ref: "#/components/responses/Problem"}

  /api/scheduled-tasks/{taskId}/runs:
    parameters:
      - {name: taskId, in: path, required: true, schema: {$ref: ../core/id.json}}
    post:
      operationId: runScheduledTask
      summary: Run a Scheduled task now
      description: For its creator and admins. Its schedule stays as it is.
      tags: [tasks]
      requestBody:
        content: {application/json: {schema: {$ref: run-scheduled-task.json}}}
      responses:
        "202":
          description: The run is committed.
          content: {application/json: {schema: {$ref: task-run.json}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listScheduledTaskRuns
      summary: List the runs of a Scheduled task
      tags: [tasks]
      parameters: *paging
      responses:
        "200":
          description: One page, newest first.
          content: {application/json: {schema: {$ref: task-run-page.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/event-tasks:
    post:
      operationId: createEventTask
      summary: Make an Event task
      description: Only an admin or a member of the channel may aim it there.
      tags: [tasks]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: create-event-task.json}}}
      responses:
        "201":
          description: The new task.
          content: {application/json: {schema: {$ref: ../core/event-task.json}}}
          links:
            runs: {operationId: listEventTaskRuns, parameters: {taskId: "$response.body#/taskId"}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listEventTasks
      summary: List Event tasks
      description: Newest first. A task of a private place is listed for its creator and for admins.
      tags: [tasks]
      parameters: *paging
      responses:
        "200":
          description: One page.
          content: {application/json: {schema: {$ref: event-task-page.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/event-tasks/{taskId}:
    parameters:
      - {name: taskId, in: path, required: true, schema: {$ref: ../core/id.json}}
    get:
      operationId: getEventTask
      summary: Read an Event task
      tags: [tasks]
      responses:
        "200":
          description: The task.
          content: {application/json: {schema: {$ref: ../core/event-task.json}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: changeEventTask
      summary: Change or pause an Event task
      description: For its creator and admins.
      tags: [tasks]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: change-event-task.json}}}
      responses:
        "200":
          description: The task.
          content: {application/json: {schema: {$ref: ../core/event-task.json}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteEventTask
      summary: Delete an Event task
      description: For its creator and admins.
      tags: [tasks]
      responses:
        "204":
          description: It is gone. The Conversations of its runs stay.
        default: {$ref: "#/components/responses/Problem"}

  /api/event-tasks/{taskId}/runs:
    parameters:
      - {name: taskId, in: path, required: true, schema: {$ref: ../core/id.json}}
    get:
      operationId: listEventTaskRuns
      summary: List the runs of an Event task
      tags: [tasks]
      parameters: *paging
      responses:
        "200":
          description: One page, newest first.
          content: {application/json: {schema: {$ref: task-run-page.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/events:
    post:
      operationId: sendEvent
      summary: Tell of an Event
      description: For admins. It wakes the Watches and runs the Event tasks that match.
      tags: [events]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: send-event.json}}}
      responses:
        "202":
          description: The Event is committed.
          content: {application/json: {schema: {$ref: event-accepted.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/dispatches:
    post:
      operationId: createDispatch
      summary: Dispatch work
      description: For admins.
      tags: [dispatches]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: create-dispatch.json}}}
      responses:
        "202":
          description: The dispatch is committed.
          content: {application/json: {schema: {$ref: dispatch-accepted.json}}}
          links:
            dispatch: {operationId: getDispatch, parameters: {dispatchId: "$response.body#/dispatchId"}}
        default: {$ref: "#/components/responses/Problem"}

  /api/dispatches/{dispatchId}:
    parameters:
      - {name: dispatchId, in: path, required: true, schema: {$ref: ../core/id.json}}
    get:
      operationId: getDispatch
      summary: Read a dispatch
      description: For admins.
      tags: [dispatches]
      responses:
        "200":
          description: Its status and reply.
          content: {application/json: {schema: {$ref: dispatch.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/review-items:
    get:
      operationId: listReviewItems
      summary: List review items
      description: Those that the caller may read, newest first.
      tags: [review]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/order"
        - name: view
          in: query
          description: "`mine` is the open ones that the caller has taken, or alone may approve."
          schema: {type: string, enum: [all, open, mine, closed], default: all}
        - name: conversationId
          in: query
          description: Only those that it is linked to.
          schema: {$ref: ../core/conversation-id.json}
      responses:
        "200":
          description: One page.
          content: {application/json: {schema: {$ref: review-item-page.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/review-items/{itemId}:
    parameters: &item
      - {name: itemId, in: path, required: true, schema: {$ref: ../core/id.json}}
    get:
      operationId: getReviewItem
      summary: Read a review item
      tags: [review]
      responses:
        "200":
          description: The item.
          content: {application/json: {schema: {$ref: ../core/review-item.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/review-items/{itemId}/actions:
    parameters: *item
    post:
      operationId: actOnReviewItem
      summary: Take, answer or dismiss a review item
      description: The first to close an item wins, and any later action gets 409.
      tags: [review]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: act-on-review-item.json}}}
      responses:
        "200":
          description: The item as it now stands.
          content: {application/json: {schema: {$ref: ../core/review-item.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/budgets:
    get:
      operationId: listBudgets
      summary: List budgets, with what has been spent against each
      description: >-
        Everyone gets the installation's and their own. An admin also gets every other that has been spent from or
        raised in its period, or that holds a Turn. Anyone else also gets their tasks'.
      tags: [budgets]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/order"
      responses:
        "200":
          description: One page, the most used first.
          content: {application/json: {schema: {$ref: budget-page.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/budgets/raise:
    post:
      operationId: raiseBudget
      summary: Raise a budget until it resets
      description: It needs an admin. The Turns that it held go on, unless another budget holds them too.
      tags: [budgets]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: raise-budget.json}}}
      responses:
        "200":
          description: The budget as it now stands.
          content: {application/json: {schema: {$ref: ../core/budget.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/people:
    get:
      operationId: listPeople
      summary: List the people whom Junior knows
      description: It needs an admin.
      tags: [people]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/order"
        - {name: only, in: query, schema: {$ref: "person-filter.json#/$defs/PersonView"}}
        - name: q
          in: query
          description: Words that their name or their address holds all of. Case does not matter.
          schema: {type: string, maxLength: 200}
      responses:
        "200":
          description: One page, those whom Junior met last first.
          content: {application/json: {schema: {$ref: person-page.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/people/{person}:
    parameters:
      - name: person
        in: path
        required: true
        description: Their id, or their email in any letter case.
        schema: {type: string, minLength: 1, maxLength: 254}
    patch:
      operationId: changePerson
      summary: Make or unmake an admin, or disable or enable a person
      description: >-
        It needs an admin. Disabling ends their logins, tokens, connections, Watches and Turns, pauses their tasks and
        takes away an admin's rights, all in one transaction. Enabling brings none of those back. The last admin can be
        neither unmade nor disabled.
      tags: [people]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: change-person.json}}}
      responses:
        "200":
          description: The person as they now stand, and what was ended.
          content: {application/json: {schema: {$ref: person-changed.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/audit:
    get:
      operationId: listAuditEntries
      summary: Read the audit log
      description: It needs an admin, who also gets the entries of private Turns.
      tags: [audit]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/order"
        - &auditAction {name: action, in: query, schema: {$ref: ../core/audit-action.json}}
        - &auditPerson
          name: person
          in: query
          description: The id or the email of who did it, or of whom it was done to.
          schema: {type: string, minLength: 1, maxLength: 254}
        - &auditConversation {name: conversationId, in: query, schema: {$ref: ../core/conversation-id.json}}
        - &auditTool {name: tool, in: query, schema: {$ref: ../core/tool-name.json}}
        - &auditPlugin {name: plugin, in: query, schema: {type: string, minLength: 1, maxLength: 254}}
        - &auditVerdict {name: verdict, in: query, schema: {$ref: ../core/audit-verdict.json}}
        - &auditSince {name: since, in: query, description: At this time or later., schema: {$ref: ../core/timestamp.json}}
        - &auditUntil {name: until, in: query, description: Before this time., schema: {$ref: ../core/timestamp.json}}
      responses:
        "200":
          description: One page, newest first.
          content: {application/json: {schema: {$ref: audit-page.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/audit/export:
    get:
      operationId: exportAuditEntries
      summary: Download the audit log as JSON Lines
      description: It needs an admin. If it fails part-way, the connection breaks before the body's end.
      tags: [audit]
      parameters:
        [*auditAction, *auditPerson, *auditConversation, *auditTool, *auditPlugin, *auditVerdict, *auditSince, *auditUntil]
      responses:
        "200":
          description: An AuditEntry on each line, oldest first.
          content: {application/jsonl: {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/tokens:
    get:
      operationId: listTokens
      summary: List the caller's tokens
      tags: [tokens]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/order"
      responses:
        "200":
          description: One page of those that still work, newest first.
          content: {application/json: {schema: {$ref: token-page.json}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: createToken
      summary: Make a token for the caller
      description: >-
        It never has more rights than the request that makes it. A person may have 500. One without the scope `write`
        gets 403 for every method but GET.
      tags: [tokens]
      requestBody:
        content: {application/json: {schema: {$ref: create-token.json}}}
      responses:
        "201":
          description: The token, this once.
          content: {application/json: {schema: {$ref: new-token.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/tokens/{tokenId}:
    parameters:
      - {name: tokenId, in: path, required: true, schema: {$ref: ../core/id.json}}
    delete:
      operationId: revokeToken
      summary: Revoke one of the caller's tokens
      description: A person who revokes their last admin's token is no longer an admin, unless they were promoted.
      tags: [tokens]
      responses:
        "204":
          description: It no longer works.
        default: {$ref: "#/components/responses/Problem"}

  /api/connections:
    get:
      operationId: listConnections
      summary: List what the caller can connect, and has
      tags: [connections]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/order"
      responses:
        "200":
          description: One page, by the plugin's name.
          content: {application/json: {schema: {$ref: connection-page.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/connections/{plugin}:
    parameters:
      - {name: plugin, in: path, required: true, schema: {type: string, pattern: "^[A-Za-z0-9_-]{1,64}$"}}
    delete:
      operationId: removeConnection
      summary: Remove the caller's connection
      description: Junior deletes their tokens for the plugin's API and its MCP server, and revokes them if it can.
      tags: [connections]
      responses:
        "204":
          description: It is gone from Junior, whatever the provider answered.
          headers:
            Junior-Revocation:
              description: Whether the provider revoked the tokens, has no way to that Junior knows, or failed to.
              schema: {type: string, enum: [revoked, unsupported, failed]}
        default: {$ref: "#/components/responses/Problem"}

  /api/sign-ins:
    get:
      operationId: listSignIns
      summary: List the caller's own sign-in links
      description: >-
        Those that still work, newest first. A Turn that waits for one has a Message with its `signInId`. A link
        connects an account, so a token needs the scope `write` here.
      tags: [connections]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/order"
      responses:
        "200":
          description: One page.
          content: {application/json: {schema: {$ref: sign-in-page.json}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: createSignIn
      summary: Get a sign-in link
      description: It replaces one that the caller asked for earlier, for the same plugin.
      tags: [connections]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: create-sign-in.json}}}
      responses:
        "201":
          description: The link.
          content: {application/json: {schema: {$ref: sign-in.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/sign-ins/confirm:
    post:
      operationId: confirmSignIn
      summary: Finish a sign-in with the code that the caller's browser shows
      description: A browser that is not logged in is shown a confirmation code. Nothing is connected without it.
      tags: [connections]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: confirm-sign-in.json}}}
      responses:
        "200":
          description: The new connection. The Turns that waited for it go on.
          content: {application/json: {schema: {$ref: connection.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/oauth/callback/{plugin}:
    parameters: &called-back
      - {name: plugin, in: path, required: true, schema: {type: string}}
    get:
      operationId: finishSignIn
      summary: Take a browser back from a plugin's provider
      tags: [connections]
      security: []
      parameters: &oauth-answer
        - {name: state, in: query, description: As in the link., schema: {type: string}}
        - {name: code, in: query, description: What is exchanged for tokens., schema: {type: string}}
        - {name: error, in: query, description: Why there is no code., schema: {type: string}}
        - {name: iss, in: query, description: The authorization server's name., schema: {type: string}}
      responses: &oauth-pages
        "200":
          description: A page that says the person has connected, or has refused.
          content: {text/html: {schema: {type: string}}}
        "202":
          description: A page with a confirmation code, for a browser that is not logged in. Nothing is connected yet.
          content: {text/html: {schema: {type: string}}}
        "400":
          description: A page that says the link is used, expired or forged. Nothing has changed.
          content: {text/html: {schema: {type: string}}}
        "403":
          description: A page that says the link is not for the person whom this browser is logged in as.
          content: {text/html: {schema: {type: string}}}
        default:
          description: A page or a problem that says what failed.
          content:
            text/html: {schema: {type: string}}
            application/problem+json: {schema: {$ref: problem.json}}

  /api/oauth/callback/mcp/{plugin}:
    parameters: *called-back
    get:
      operationId: finishMcpSignIn
      summary: Take a browser back from an MCP server
      tags: [connections]
      security: []
      parameters: *oauth-answer
      responses: *oauth-pages

  /api/oauth/clients/{plugin}:
    parameters:
      - {name: plugin, in: path, required: true, schema: {type: string, pattern: "^[A-Za-z0-9_-]{1,64}$"}}
    get:
      operationId: getClientMetadata
      summary: Describe Junior to an MCP server's authorization server
      description: >-
        This URL is Junior's `client_id` there. Every well-formed name has a document, so it tells nobody which plugins
        the team has. Without `JUNIOR_BASE_URL` there is none.
      tags: [connections]
      security: []
      responses:
        "200":
          description: The client ID metadata document.
          content: {application/json: {schema: {$ref: client-metadata.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/mcp:
    post:
      operationId: serveMcp
      summary: Take a message of the Model Context Protocol
      description: >-
        Streamable HTTP, with no session. It takes an API token, or one that a client got by OAuth. A 401 names the
        resource's metadata in `WWW-Authenticate`.
      tags: [mcp]
      x-client: false
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object}
            example: {jsonrpc: "2.0", id: 1, method: tools/list}
      responses:
        "200":
          description: The JSON-RPC response, alone or after notifications of progress.
          content:
            application/json: {schema: {type: object}}
            text/event-stream: {schema: {}}
        "202":
          description: It was a notification.
        default:
          description: A problem, or a JSON-RPC error for a message that breaks the protocol.
          content:
            application/problem+json: {schema: {$ref: problem.json}}
            application/json: {schema: {type: object}}

  /.well-known/oauth-protected-resource/api/mcp:
    get:
      operationId: getProtectedResourceMetadata
      summary: Say where an MCP client gets a token
      tags: [mcp]
      security: []
      responses:
        "200":
          description: The metadata of RFC 9728.
          content: {application/json: {schema: {$ref: protected-resource-metadata.json}}}

  /.well-known/oauth-authorization-server:
    get:
      operationId: getAuthorizationServerMetadata
      summary: Describe Junior as an authorization server
      tags: [mcp]
      security: []
      responses:
        "200":
          description: The metadata of RFC 8414.
          content: {application/json: {schema: {$ref: authorization-server-metadata.json}}}

  /api/oauth/register:
    post:
      operationId: registerMcpClient
      summary: Register an MCP client
      description: By RFC 7591. Junior reads `redirect_uris` and `client_name`. One address may send 60 a minute.
      tags: [mcp]
      security: []
      x-client: false
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object}
            example: {client_name: Editor, redirect_uris: ["http://127.0.0.1/callback"]}
      responses:
        "201":
          description: The client, which has no secret.
          content: {application/json: {schema: {$ref: registered-client.json}}}
        "400": &oauth-problem
          description: The request was refused.
          content: {application/json: {schema: {$ref: oauth-problem.json}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/oauth/token:
    post:
      operationId: issueMcpTokens
      summary: Exchange an MCP client's code or refresh token
      description: By OAuth 2.1. A code needs its PKCE verifier.
      tags: [mcp]
      security: []
      x-client: false
      requestBody: &oauth-form
        required: true
        content: {application/x-www-form-urlencoded: {schema: {type: object}}}
      responses:
        "200":
          description: New tokens. Those before them no longer work.
          content: {application/json: {schema: {$ref: issued-tokens.json}}}
        "400": *oauth-problem
        default: {$ref: "#/components/responses/Problem"}

  /api/oauth/revoke:
    post:
      operationId: revokeMcpTokens
      summary: End an MCP client's access
      description: By RFC 7009. Either of its tokens ends both.
      tags: [mcp]
      security: []
      x-client: false
      requestBody: *oauth-form
      responses:
        "200":
          description: The token no longer works, if it ever did.
          content: {application/json: {schema: {type: object}}}
        "400": *oauth-problem
        default: {$ref: "#/components/responses/Problem"}

  /api/webhooks/slack:
    post:
      operationId: receiveSlack
      summary: Take an event, a click or a form from Slack
      description: Signed with `SLACK_SIGNING_SECRET`. While that is unset, every request gets 401.
      tags: [webhooks]
      security:
        - slackSignature: []
      requestBody:
        required: true
        content:
          application/json: {schema: {type: object}}
          application/x-www-form-urlencoded: {schema: {type: object}}
      responses:
        "200":
          description: It is committed, or is of no use to Junior. A form gets an empty answer, or its fields' errors.
          content: {application/json: {schema: {type: object}}, text/plain: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/webhooks/github:
    post:
      operationId: receiveGitHub
      summary: Take an Event from GitHub
      description: Signed with `GITHUB_WEBHOOK_SECRET`. While that is unset, every request gets 401.
      tags: [webhooks]
      security:
        - githubSignature: []
      parameters:
        - {name: X-GitHub-Event, in: header, description: The kind of payload., schema: {type: string}}
      requestBody:
        description: GitHub's payload of that kind, as JSON or as a form. It is read only if Junior uses the kind.
        content: {"*/*": {schema: {type: string, format: binary}}}
      responses:
        "200":
          description: The Event is committed, and `eventId` names it; or it is of no use to Junior.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/webhooks/sentry:
    post:
      operationId: receiveSentry
      summary: Take an Event from Sentry
      description: Signed with `SENTRY_WEBHOOK_SECRET`. While that is unset, every request gets 401.
      tags: [webhooks]
      security:
        - sentrySignature: []
      parameters:
        - {name: Sentry-Hook-Resource, in: header, description: The kind of payload., schema: {type: string}}
      requestBody:
        description: Sentry's payload of that kind, as JSON. It is read only if Junior uses the kind.
        content: {"*/*": {schema: {type: string, format: binary}}}
      responses:
        "200":
          description: The Event is committed, and `eventId` names it; or it is of no use to Junior.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/internal/retention:
    post:
      operationId: runRetention
      summary: Run one retention pass
      description: While `CRON_SECRET` is unset, every request gets 401.
      tags: [internal]
      security:
        - cronSecret: []
      responses:
        "200":
          description: The pass is over.
          content: {application/json: {schema: {$ref: retention-report.json}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: runRetentionByGet
      summary: Run one retention pass, for a scheduler that can only GET
      description: While `CRON_SECRET` is unset, every request gets 401.
      tags: [internal]
      security:
        - cronSecret: []
      responses:
        "200":
          description: The pass is over.
          content: {application/json: {schema: {$ref: retention-report.json}}}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: A token from `junior token create` or the dashboard. In a browser, the login's cookie stands in for it.
    cronSecret: {type: http, scheme: bearer, description: The value of `CRON_SECRET`.}
    slackSignature: {type: apiKey, in: header, name: X-Slack-Signature, description: Slack's signature of the request.}
    githubSignature: {type: apiKey, in: header, name: X-Hub-Signature-256, description: GitHub's signature of the body.}
    sentrySignature: {type: apiKey, in: header, name: Sentry-Hook-Signature, description: Sentry's signature of the body.}
  parameters:
    conversationId: {name: conversationId, in: path, required: true, schema: {$ref: ../core/conversation-id.json}}
    limit:
      name: limit
      in: query
      description: The most items to give.
      schema: {type: integer, minimum: 1, maximum: 200, default: 50}
    cursor:
      name: cursor
      in: query
      description: The `nextCursor` of the page before.
      schema: {type: string, pattern: '^[0-9]{1,17}(\.[A-Za-z0-9_:-]{1,128})?$'}
    order:
      name: order
      in: query
      description: Oldest or newest first.
      schema: {type: string, enum: [asc, desc]}
  responses:
    Problem:
      description: The request was refused, and nothing was stored.
      headers: *wait
      content: {application/problem+json: {schema: {$ref: problem.json}}}
