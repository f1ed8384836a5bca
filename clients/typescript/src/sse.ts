// Reads server-sent events. EventSource cannot send a token.

export interface Event<T> {
  /** Where to resume after this event. Undefined for one that is not stored. */
  id: string | undefined;
  data: T;
}

export async function* decoded<T>(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Event<T>> {
  const decoder = new TextDecoder();
  let rest = "";
  let id: string | undefined;
  let data: string[] = [];
  for await (const chunk of chunks) {
    const lines = (rest + decoder.decode(chunk, { stream: true })).split(/\r?\n/);
    rest = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("id:")) {
        id = line.slice("id:".length).trim();
      } else if (line.startsWith("data:")) {
        data.push(line.slice("data:".length));
      } else if (!line) {
        if (data.length) yield { id, data: JSON.parse(data.join("\n")) };
        [id, data] = [undefined, []];
      }
    }
  }
}
