// The official TypeScript client signs in and asks a question. It prints a line for each step that needs the test.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [packages, url] = process.argv.slice(2);
const require = createRequire(`${packages}/`);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { UnauthorizedError } = require("@modelcontextprotocol/sdk/client/auth.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

const say = (value) => console.log(JSON.stringify(value));
const input = createInterface({ input: process.stdin });
const lines = input[Symbol.asyncIterator]();
const kept = {};
const redirectUrl = "http://127.0.0.1:1/callback";
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: "TypeScript", redirect_uris: [redirectUrl], token_endpoint_auth_method: "client_secret_post" },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => void (kept.client = client),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => void (kept.tokens = tokens),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
  redirectToAuthorization: (page) => say({ page }),
};
const transport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
const newClient = () => new Client({ name: "test", version: "1" });

const first = transport();
await newClient().connect(first).catch((error) => {
  if (!(error instanceof UnauthorizedError)) throw error;
});
await first.finishAuth(new URL((await lines.next()).value).searchParams.get("code"));
input.close();

const client = newClient();
await client.connect(transport());
const { tools } = await client.listTools(); // from here on it checks each result against its schema
const call = async (name, args, options) => {
  const result = await client.callTool({ name, arguments: args }, undefined, options);
  if (result.isError) throw new Error(result.content[0].text);
  return result.structuredContent;
};
const sent = await call("sendMessage", { text: "What changed?" });
const waited = await call("waitForReply", sent, { onprogress: ({ message }) => say({ progress: message }) });

const spent = kept.tokens.refresh_token;
kept.tokens.access_token = "jr_expired";
const { messages } = await call("readConversation", { conversationId: sent.conversationId });
for (const name of ["searchConversations", "listReviewItems", "listTasks"]) await call(name, {});
say({ tools: tools.length, reply: waited.reply, messages, hasRefreshed: kept.tokens.refresh_token !== spent });
await client.close();
