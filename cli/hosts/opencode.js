// {{mark}}
// opencode has plugins in place of hooks. This one passes its events to `pail hook`.
import { execFile } from "node:child_process"

const HOOK = ["{{hook}}"]
const TIMEOUT_MS = 15000

export const Pail = async ({ client, directory }) => {
  const briefs = new Map()
  const replies = new Map()

  // The text to add to the conversation. Whatever goes wrong, it is only empty.
  const run = (event) =>
    new Promise((resolve) => {
      const child = execFile(HOOK[0], HOOK.slice(1), { timeout: TIMEOUT_MS }, (_error, stdout) => {
        try {
          resolve(JSON.parse(stdout).hookSpecificOutput.additionalContext)
        } catch {
          resolve("")
        }
      })
      child.stdin.on("error", () => {})
      child.stdin.end(JSON.stringify(event))
    }).catch(() => "")

  const hook = async (name, session, fields) => {
    // A session with a parent is a subagent's, and its prompts are not the person's words.
    const found = await client.session.get({ path: { id: session } }).catch(() => null)
    const agent_id = found?.data?.parentID && session
    return run({ hook_event_name: name, session_id: session, agent_id, cwd: directory, ...fields })
  }

  // Asked for once, so that the system prompt stays the same and the provider can cache it.
  // A session may be older than this process, and resuming a new one does no harm.
  const brief = (session) => {
    if (!briefs.has(session)) briefs.set(session, hook("SessionStart", session, { source: "resume" }))
    return briefs.get(session)
  }

  return {
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const text = sessionID && (await brief(sessionID))
      if (text) system.push(text)
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      await brief(sessionID)
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      if (!typed.length) return
      const text = await hook("UserPromptSubmit", sessionID, { prompt: typed.map((part) => part.text).join("\n") })
      // Parts are kept in the order of their ids.
      const id = `${parts.at(-1).id}pail`
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },
    "experimental.text.complete": async ({ sessionID }, { text }) => {
      if (HOOK.includes("--capture")) replies.set(sessionID, text)
    },
    event: async ({ event }) => {
      const session = event.properties?.sessionID
      if (event.type === "session.compacted") {
        briefs.set(session, hook("SessionStart", session, { source: "compact" }))
        replies.delete(session) // The summary, which nobody said.
      } else if (event.type === "session.idle" && replies.has(session)) {
        const reply = replies.get(session)
        replies.delete(session)
        await hook("Stop", session, { last_assistant_message: reply })
      }
    },
  }
}
