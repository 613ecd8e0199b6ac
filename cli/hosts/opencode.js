// {{mark}}
// opencode has plugins in place of hooks. This one passes its events to `pail hook`.
import { spawn } from "node:child_process"

const HOOK = ["{{hook}}"]
const TIMEOUT_MS = 15000

// The hook's answer. Whatever goes wrong, it is only empty.
const run = (event) =>
  new Promise((resolve) => {
    // In a group of its own, so that the last reply is stored though opencode ends.
    const child = spawn(HOOK[0], HOOK.slice(1), { timeout: TIMEOUT_MS, detached: true, stdio: ["pipe", "pipe", "ignore"] })
    const chunks = []
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    for (const end of ["close", "error"]) child.on(end, () => resolve(Buffer.concat(chunks).toString()))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(event))
  })
    .then(JSON.parse)
    .catch(() => ({}))

// What both versions of opencode share. `details` fetches a session.
const conversations = (directory, details) => {
  const briefs = new Map()
  const replies = new Map()
  const parents = new Map()

  const hook = async (name, session, fields) => {
    // A session with a parent is a subagent's, and its prompts are not the person's words.
    if (!parents.has(session)) parents.set(session, (await details(session).catch(() => null))?.parentID)
    const agent_id = parents.get(session) && session
    const answer = await run({ hook_event_name: name, session_id: session, agent_id, cwd: directory, ...fields })
    return answer?.hookSpecificOutput?.additionalContext ?? ""
  }

  // Asked for once, so that the system prompt stays the same and the provider can cache it.
  // A session may be older than this process, and resuming a new one does no harm.
  const brief = (session) => {
    if (!briefs.has(session)) briefs.set(session, hook("SessionStart", session, { source: "resume" }))
    return briefs.get(session)
  }

  return {
    brief,
    has: (session) => briefs.has(session),
    prompt: async (session, prompt) => {
      await brief(session)
      return prompt ? hook("UserPromptSubmit", session, { prompt }) : ""
    },
    replied: (session, text) => {
      if (HOOK.includes("--capture")) replies.set(session, text)
    },
    compacted: (session) => {
      briefs.set(session, hook("SessionStart", session, { source: "compact" }))
      replies.delete(session) // The summary, which nobody said.
    },
    idle: async (session) => {
      const reply = replies.get(session)
      if (replies.delete(session)) await hook("Stop", session, { last_assistant_message: reply })
    },
  }
}

// Version 1.
const server = async ({ client, directory }) => {
  const pail = conversations(directory, async (id) => (await client.session.get({ path: { id } })).data)
  return {
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const text = sessionID && (await pail.brief(sessionID))
      if (text) system.push(text)
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      const text = await pail.prompt(sessionID, typed.map((part) => part.text).join("\n"))
      if (!text) return
      // Parts are kept in the order of their ids.
      parts.push({ id: `${parts.at(-1).id}pail`, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },
    "experimental.text.complete": async ({ sessionID }, { text }) => pail.replied(sessionID, text),
    event: async ({ event }) => {
      if (event.type === "session.compacted") pail.compacted(event.properties.sessionID)
      if (event.type === "session.idle") await pail.idle(event.properties.sessionID)
    },
  }
}

// Version 2.
const setup = async ({ session, event, location }) => {
  if (!session?.hook) return // Version 1 may call this too.
  const pail = conversations(location.directory, async (sessionID) => session.get({ sessionID }))
  await session.hook("context", async ({ sessionID, system }) => {
    const text = await pail.brief(sessionID)
    if (text) system.push({ type: "text", text })
  })
  await session.hook("prompt", async ({ sessionID, prompt, delivery }) => {
    const text = await pail.prompt(sessionID, prompt.text)
    if (text) await session.synthetic({ sessionID, text, delivery, resume: false }).catch(() => {})
  })
  const stop = new AbortController()
  const follow = async () => {
    for await (const { type, data } of event.subscribe({ signal: stop.signal })) {
      if (!pail.has(data?.sessionID)) continue // One server may run the sessions of many folders.
      if (type === "session.text.ended") pail.replied(data.sessionID, data.text)
      if (type === "session.compaction.ended") pail.compacted(data.sessionID)
      if (type === "session.execution.succeeded") await pail.idle(data.sessionID)
    }
  }
  const following = follow().catch(() => {})
  return () => {
    stop.abort()
    return following
  }
}

export default { id: "pail", server, setup }
