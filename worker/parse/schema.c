/* The table of settings. docs/configuration.md lists the same keys, and a test holds it to that. */
#include "worker/parse/schema.h"

#include "worker/parse/reading.h"

#define USER FORMAT_CONFIG
#define LOOKS (FORMAT_CONFIG | SETTING_COSMETIC)
#define GUARD (FORMAT_CONFIG | SETTING_GUARDS)
#define SHARED (GUARD | FORMAT_PROJECT)
#define FLOOR (FORMAT_REQUIREMENTS | SETTING_GUARDS)
#define LIMIT (SHARED | FORMAT_REQUIREMENTS)
#define CAPPED (GUARD | FORMAT_REQUIREMENTS)
#define PROFILE (FORMAT_SANDBOX | SETTING_GUARDS)
#define CLAUDE (FORMAT_CLAUDE | SETTING_GUARDS)
#define AGENTS (FORMAT_CONFIG | FORMAT_PROJECT)
#define ANY (FORMAT_CONFIG | FORMAT_REQUIREMENTS | FORMAT_PROJECT)

#define COUNT "1 2000000000"
#define SECONDS "0 31536000"
#define NETWORKS "deny allowlist allow"
#define EFFORTS "none minimal low medium high xhigh max=xhigh"
#define BACKENDS "chat_completions responses messages"
#define MODES \
    "default acceptEdits dontAsk auto bypassPermissions ask=default plan=default " \
    "manual=default always-approve=bypassPermissions yolo=bypassPermissions"

/* clang-format off */
#define REQUESTS(in) \
    { in ".temperature", TYPE_NUMBER, USER, "0 2", "sampling temperature" }, \
    { in ".top_p", TYPE_NUMBER, USER, "0 1", "nucleus sampling" }, \
    { in ".max_completion_tokens", TYPE_INTEGER, USER, COUNT, "tokens in one reply" }, \
    { in ".max_retries", TYPE_INTEGER, USER, "0 1000", "retries of a failed request" }, \
    { in ".inference_idle_timeout_secs", TYPE_INTEGER, USER, SECONDS, "seconds of silence" }, \
    { in ".stream_tool_calls", TYPE_FLAG, USER, NULL, "calls always stream" }, \
    { in ".extra_headers.*", TYPE_LINE, USER, NULL, "a header for each request" }
#define TLS(in) \
    { in ".ca_file", TYPE_LINE, USER, NULL, "certificates to trust" }, \
    { in ".client_cert", TYPE_LINE, USER, NULL, "the certificate to present" }, \
    { in ".client_key", TYPE_LINE, USER, NULL, "the file with that certificate's key" }
#define TOKEN_COMMAND(in) \
    { in ".auth_provider_command", TYPE_TEXT, USER, NULL, "what prints a token" }, \
    { in ".auth_token_ttl", TYPE_INTEGER, USER, SECONDS, "seconds that its token lasts" }
#define OIDC(in) \
    { in ".oidc.issuer", TYPE_URL, USER, NULL, "the identity provider" }, \
    { in ".oidc.client_id", TYPE_LINE, USER, NULL, "kigi's client id there" }, \
    { in ".oidc.scopes", TYPE_NAMES, USER, NULL, "the scopes to ask for" }, \
    { in ".oidc.audience", TYPE_LINE, USER, NULL, "the audience to ask for" }, \
    { in ".oidc.authorization_endpoint", TYPE_URL, USER, NULL, "where the browser goes" }, \
    { in ".oidc.token_endpoint", TYPE_URL, USER, NULL, "where tokens come from" }, \
    { in ".oidc.device_authorization_endpoint", TYPE_URL, USER, NULL, "where codes come from" }
#define SHAPE(in) \
    { in ".description", TYPE_TEXT, AGENTS, NULL, "what it is for" }, \
    { in ".model", TYPE_LINE, AGENTS, NULL, "its model" }, \
    { in ".reasoning_effort", TYPE_CHOICE, AGENTS, EFFORTS, "how hard it thinks" }, \
    { in ".default_isolation", TYPE_CHOICE, AGENTS, "none worktree", "where it works" }
#define ENDPOINT(in) \
    { in ".base_url", TYPE_URL, USER, "unix", "the endpoint" }, \
    { in ".api_backend", TYPE_CHOICE, USER, BACKENDS, "the protocol" }, \
    { in ".api_key", TYPE_LINE, USER, NULL, "the key" }, \
    { in ".env_key", TYPE_NAMES, USER, NULL, "variables that may hold the key" }, \
    { in ".api_key_header", TYPE_LINE, USER, NULL, "the header that carries the key" }, \
    { in ".allow_http", TYPE_FLAG, USER, NULL, "whether the key may travel unencrypted" }, \
    { in ".query_params.*", TYPE_LINE, USER, NULL, "a parameter for each request" }, \
    { in ".web_search", TYPE_FLAG, USER, NULL, "whether the server can search the web" }, \
    { in ".context_window", TYPE_INTEGER, USER, COUNT, "tokens of context" }, \
    REQUESTS(in), TLS(in), TOKEN_COMMAND(in), OIDC(in)

const struct setting schema[] = {
    { "models.default", TYPE_LINE, USER, NULL, "the model of a new session" },
    { "models.default_reasoning_effort", TYPE_CHOICE, USER, EFFORTS, "how hard models think" },
    { "models.allowed_endpoints", TYPE_ENDPOINTS, FLOOR, "unix", "where models may be" },
    REQUESTS("models"),

    { "model.*.model", TYPE_LINE, USER, NULL, "the name that the server knows" },
    { "model.*.name", TYPE_LINE, USER, NULL, "the name shown" },
    { "model.*.description", TYPE_TEXT, USER, NULL, "a note shown beside the name" },
    { "model.*.provider", TYPE_LINE, USER, NULL, "the platform to take defaults from" },
    ENDPOINT("model.*"),
    ENDPOINT("platforms.*"),

    { "endpoints.models_base_url", TYPE_URL, USER, NULL, "a gateway" },
    { "endpoints.models_list_url", TYPE_URL, USER, NULL, "the gateway's list of models" },
    TLS("endpoints"),
    TOKEN_COMMAND("auth"),
    { "auth.auth_provider_label", TYPE_LINE, USER, NULL, "the name shown for that command" },
    OIDC("kigi_com_config"),

    { "toolset.bash.timeout_secs", TYPE_NUMBER, USER, "0.001 31536000", "seconds for a call" },
    { "toolset.web_fetch.allowed_domains", TYPE_LIST, GUARD, NULL, "hosts for web_fetch alone" },
    { "toolset.web_fetch.timeout_secs", TYPE_INTEGER, USER, "1 120", "seconds for a page" },
    { "toolset.web_search.endpoint", TYPE_URL, USER, NULL, "where SearXNG answers" },
    { "toolset.web_search.timeout_secs", TYPE_INTEGER, USER, "1 120", "seconds for a search" },
    { "toolset.bash.output_byte_limit", TYPE_INTEGER, USER, COUNT, "bytes of output shown" },

    { "session.auto_compact_threshold_percent", TYPE_INTEGER, USER, "10 100",
        "how full the context gets before it is compacted" },

    { "memory.enabled", TYPE_FLAG, USER, NULL, "whether to keep notes across sessions" },
    { "memory.session.save_on_end", TYPE_FLAG, USER, NULL, "whether to log each session" },
    { "memory.watcher.enabled", TYPE_FLAG, USER, NULL, "edits are always noticed" },
    { "memory.index.max_chunk_chars", TYPE_INTEGER, USER, "100 100000", "bytes in a passage" },
    { "memory.index.chunk_overlap_chars", TYPE_INTEGER, USER, "0 50000", "bytes that two share" },
    { "memory.embedding.provider", TYPE_CHOICE, USER, "api", "where vectors come from" },
    { "memory.embedding.model", TYPE_LINE, USER, NULL, "the model that makes them" },
    { "memory.embedding.dimensions", TYPE_INTEGER, USER, "1 8192", "their length" },
    { "memory.search.max_results", TYPE_INTEGER, USER, "1 50", "passages that a search gives" },
    { "memory.search.min_score", TYPE_NUMBER, USER, "0 1", "the least relevance" },
    { "memory.search.vector_weight", TYPE_NUMBER, USER, "0 1", "what meaning counts" },
    { "memory.search.text_weight", TYPE_NUMBER, USER, "0 1", "what words count" },
    { "memory.search.source_weights.global", TYPE_NUMBER, USER, "0 100", "a factor" },
    { "memory.search.source_weights.workspace", TYPE_NUMBER, USER, "0 100", "a factor" },
    { "memory.search.source_weights.session", TYPE_NUMBER, USER, "0 100", "a factor" },
    { "memory.search.temporal_decay.enabled", TYPE_FLAG, USER, NULL, "whether old logs sink" },
    { "memory.search.temporal_decay.half_life_days", TYPE_NUMBER, USER, "0.01 36500", "how fast" },
    { "memory.search.mmr.enabled", TYPE_FLAG, USER, NULL, "whether repeats sink" },
    { "memory.search.mmr.lambda", TYPE_NUMBER, USER, "0 1", "relevance against variety" },
    { "memory.initial_injection.enabled", TYPE_FLAG, USER, NULL, "whether to recall unasked" },
    { "memory.initial_injection.min_score", TYPE_NUMBER, USER, "0 1", "the least relevance" },
    { "memory.dream.enabled", TYPE_FLAG, USER, NULL, "whether to consolidate unasked" },
    { "memory.dream.min_hours", TYPE_INTEGER, USER, "0 100000", "hours since the last time" },
    { "memory.dream.min_sessions", TYPE_INTEGER, USER, COUNT, "sessions since then" },
    { "memory.dream.stale_lock_secs", TYPE_INTEGER, USER, SECONDS, "seconds between attempts" },
    { "memory.dream.check_interval_secs", TYPE_INTEGER, USER, SECONDS, "seconds between checks" },
    { "compaction.memory_flush.enabled", TYPE_FLAG, USER, NULL, "whether to flush unasked" },
    { "compaction.memory_flush.soft_threshold_tokens", TYPE_INTEGER, USER, "0 2000000000",
        "tokens before compaction" },
    { "compaction.memory_flush.max_flush_write_chars", TYPE_INTEGER, USER, "100 100000",
        "bytes in one flush" },
    { "compaction.memory_flush.flush_model", TYPE_LINE, USER, NULL, "the model that writes it" },
    { "compaction.memory_flush.idle_timeout_secs", TYPE_INTEGER, USER, SECONDS,
        "idle seconds before a flush" },
    { "compaction.memory_flush.semantic_dedup_threshold", TYPE_NUMBER, USER, "0 1",
        "how like a known note is a repeat" },
    { "compaction.pruning.enabled", TYPE_FLAG, USER, NULL, "whether to shorten old results" },
    { "compaction.pruning.keep_last_n_turns", TYPE_INTEGER, USER, COUNT, "turns that stay whole" },
    { "compaction.pruning.soft_trim_threshold", TYPE_INTEGER, USER, COUNT, "bytes that stay whole" },
    { "compaction.pruning.soft_trim_head", TYPE_INTEGER, USER, "0 1000000", "bytes kept first" },
    { "compaction.pruning.soft_trim_tail", TYPE_INTEGER, USER, "0 1000000", "bytes kept last" },
    { "compaction.pruning.hard_clear_age_turns", TYPE_INTEGER, USER, COUNT,
        "turns until a result is cleared" },

    { "subagents.enabled", TYPE_FLAG, USER, NULL, "whether the model may start subagents" },
    { "subagents.toggle.*", TYPE_FLAG, AGENTS, NULL, "whether it may start this type" },
    { "subagents.models.*", TYPE_LINE, AGENTS, NULL, "the model of this type" },
    SHAPE("subagents.roles.*"),
    { "subagents.roles.*.default_capability_mode", TYPE_CHOICE, AGENTS,
        "read-only read-write execute all", "its limit" },
    { "subagents.roles.*.prompt_file", TYPE_LINE, AGENTS, NULL, "a file of instructions" },
    { "subagents.roles.*.persona", TYPE_LINE, AGENTS, NULL, "its persona" },
    SHAPE("subagents.personas.*"),
    { "subagents.personas.*.instructions", TYPE_TEXT, AGENTS, NULL, "how it behaves" },
    { "subagents.personas.*.instructions_file", TYPE_LINE, AGENTS, NULL, "a file of more" },
    { "subagents.personas.*.inputs", TYPE_CONTRACT, AGENTS, NULL, "what it expects" },
    { "subagents.personas.*.outputs", TYPE_CONTRACT, AGENTS, NULL, "what it produces" },

    { "sandbox.profile", TYPE_LINE, SHARED, NULL, "the profile of a new session" },
    { "sandbox.network", TYPE_CHOICE, SHARED, NETWORKS, "the network mode" },
    { "sandbox.allowed_hosts", TYPE_LIST, LIMIT, NULL, "hosts that tools may reach" },
    { "sandbox.deny", TYPE_LIST, LIMIT, NULL, "paths that tools cannot touch" },
    { "sandbox.pass_env", TYPE_LIST, GUARD, NULL, "more variables for tools" },
    { "sandbox.allow_home", TYPE_FLAG, GUARD, NULL, "whether ~ or / may be the workspace" },
    { "sandbox.ssh_agent", TYPE_FLAG, GUARD, NULL, "whether tools may ask for SSH signatures" },
    { "sandbox.allow_publish", TYPE_FLAG, FLOOR, NULL, "whether ports may be published" },
    { "sandbox.internal_domains", TYPE_LIST, FLOOR, NULL, "names with private addresses" },
    { "sandbox.git_settings", TYPE_FLAG, CAPPED, NULL, "whether git may record harmless ones" },
    { "sandbox.gpu", TYPE_FLAG, CAPPED, NULL, "whether tools may use GPU devices" },
    { "sandbox.max_processes", TYPE_INTEGER, CAPPED, "16 4000000", "processes and threads" },
    { "sandbox.max_memory_mb", TYPE_INTEGER, CAPPED, "64 2000000000", "MiB of memory" },
    { "sandbox.max_temp_mb", TYPE_INTEGER, CAPPED, COUNT, "MiB in /tmp" },
    { "sandbox.max_cache_mb", TYPE_INTEGER, CAPPED, COUNT, "MiB of package caches" },
    { "sandbox.cache_dir", TYPE_LINE, GUARD, NULL, "where the package caches are" },
    { "sandbox.allow_outside", TYPE_FLAG, FLOOR, NULL, "whether a command may run outside" },
    { "sandbox.required", TYPE_FLAG, FLOOR, NULL, "whether the sandbox must stay on" },
    { "sandbox.allowed_profiles", TYPE_LIST, FLOOR, NULL, "the profiles that may be used" },
    { "sandbox.max_network", TYPE_CHOICE, FLOOR, NETWORKS, "the widest network mode" },
    { "sandbox.min_tier", TYPE_CHOICE, CAPPED, "landlock full", "the weakest enforcement" },

    { "session.load_envrc", TYPE_FLAG, USER, NULL, "whether to offer and run an .envrc" },
    { "checkpoints.enabled", TYPE_FLAG, USER, NULL, "whether each prompt's files are kept" },
    { "checkpoints.keep_days", TYPE_INTEGER, USER, "1 36500", "days that a checkpoint is kept" },
    { "checkpoints.max_file_mb", TYPE_INTEGER, USER, "1 1024", "the largest file that one holds" },
    { "checkpoints.max_store_mb", TYPE_INTEGER, USER, "1 1048576", "a directory's, together" },
    { "session.keep_days", TYPE_INTEGER, FLOOR, "1 36500", "days that an unused session is kept" },
    { "acp.allow_serve", TYPE_FLAG, FLOOR, NULL, "whether `kigi agent serve` may run" },
    { "acp.allow_headless", TYPE_FLAG, FLOOR, NULL, "whether `kigi agent headless` may run" },
    { "audit.syslog", TYPE_FLAG, FLOOR, NULL, "whether the audit log also goes to syslog" },

    { "mcp_servers", TYPE_SERVERS, USER | FORMAT_PROJECT, NULL, "MCP servers" },
    { "mcp.max_output_bytes", TYPE_INTEGER, ANY, COUNT, "bytes of a result shown" },
    { "mcp.allowed_servers", TYPE_LIST, FLOOR, NULL, "the URLs and commands of servers" },

    { "credentials.*.api_key", TYPE_LINE, USER, NULL, "a host's token" },
    { "credentials.*.env_key", TYPE_LINE, USER, NULL, "the variable that holds it" },
    { "credentials.*.auth_provider_command", TYPE_TEXT, USER, NULL, "a command that prints it" },
    { "credentials.*.username", TYPE_LINE, USER, NULL, "the user name that goes with it" },

    { "profiles.*.extends", TYPE_CHOICE, PROFILE, "workspace read-only strict devbox",
        "the built-in profile to start from" },
    { "profiles.*.read_only", TYPE_LIST, PROFILE, NULL, "more paths to read" },
    { "profiles.*.read_write", TYPE_LIST, PROFILE, NULL, "more paths to write" },
    { "profiles.*.deny", TYPE_LIST, PROFILE, NULL, "paths that tools cannot touch" },
    { "profiles.*.restrict_network", TYPE_FLAG, PROFILE, NULL, "whether to close the network" },
    { "profiles.*.network", TYPE_CHOICE, PROFILE, NETWORKS, "the network mode" },
    { "profiles.*.allowed_hosts", TYPE_LIST, PROFILE, NULL, "hosts that tools may reach" },

    { "permission.allow", TYPE_LIST, LIMIT, NULL, "calls that run unasked" },
    { "permission.ask", TYPE_LIST, LIMIT, NULL, "calls that always ask" },
    { "permission.deny", TYPE_LIST, LIMIT, NULL, "calls that never run" },
    { "permission.rules", TYPE_RULES, LIMIT, NULL, "the same, as tables" },
    /* Of several spellings of the mode in one file, the first here wins. */
    { "permission.mode", TYPE_MODE, SHARED, MODES, "what unmatched calls get" },
    { "ui.permission_mode", TYPE_MODE, GUARD, MODES, "what unmatched calls get" },
    { "ui.yolo", TYPE_YOLO, FLOOR | FORMAT_CONFIG, NULL, "whether to approve everything" },
    { "ui.disable_bypass_permissions_mode", TYPE_FLAG, FLOOR, NULL, "forbids always-approve" },

    { "permissions.allow", TYPE_LIST, CLAUDE, NULL, "calls that run unasked" },
    { "permissions.ask", TYPE_LIST, CLAUDE, NULL, "calls that always ask" },
    { "permissions.deny", TYPE_LIST, CLAUDE, NULL, "calls that never run" },
    { "permissions.defaultMode", TYPE_MODE, CLAUDE, MODES, "what unmatched calls get" },
    { "defaultMode", TYPE_MODE, CLAUDE, MODES, "what unmatched calls get" },

    { "skills.paths", TYPE_LIST, USER, NULL, "more places to find skills" },
    { "skills.ignore", TYPE_LIST, USER, NULL, "paths whose skills are hidden" },
    { "skills.disabled", TYPE_LIST, USER, NULL, "skills that are switched off" },
    { "plugins.paths", TYPE_LIST, USER, NULL, "more plugins, by directory" },
    { "plugins.disabled", TYPE_LIST, USER, NULL, "plugins that are switched off" },
    { "plugins.allowed", TYPE_LIST, FLOOR, NULL, "where plugins may come from" },
    { "hooks.disabled", TYPE_LIST, USER, NULL, "hooks that are switched off" },
    { "hooks.allowed_hosts", TYPE_LIST, FLOOR, NULL, "where HTTP hooks may post" },

    { "compat.claude.skills", TYPE_FLAG, USER, NULL, "whether to read Claude's skills" },
    { "compat.claude.plugins", TYPE_FLAG, USER, NULL, "whether to load Claude's plugins" },
    { "compat.cursor.skills", TYPE_FLAG, USER, NULL, "whether to read Cursor's skills" },
    { "compat.claude.rules", TYPE_FLAG, USER, NULL, "whether to read .claude/rules" },
    { "compat.claude.agents", TYPE_FLAG, USER, NULL, "whether to read ~/.claude/CLAUDE.md" },
    { "compat.claude.hooks", TYPE_FLAG, USER, NULL, "whether to run Claude's hooks" },
    { "compat.claude.permissions", TYPE_FLAG, USER, NULL, "whether to use Claude's rules" },
    { "compat.cursor.rules", TYPE_FLAG, USER, NULL, "whether to read .cursor/rules" },
    { "compat.cursor.agents", TYPE_FLAG, USER, NULL, "whether to read ~/.cursor/AGENTS.md" },
    { "compat.cursor.hooks", TYPE_FLAG, USER, NULL, "whether to run Cursor's hooks" },
    { "compat.codex.rules", TYPE_FLAG, USER, NULL, "reserved" },
    { "compat.codex.agents", TYPE_FLAG, USER, NULL, "reserved" },
    { "compat.codex.hooks", TYPE_FLAG, USER, NULL, "reserved" },
    { "compat.codex.skills", TYPE_FLAG, USER, NULL, "reserved" },
    { "compat.*.mcps", TYPE_FLAG, USER, NULL, "whether to start that agent's MCP servers" },
    { "compat.*.sessions", TYPE_FLAG, USER, NULL, "reserved" },

    { "ui.theme", TYPE_LINE, LOOKS, NULL, "the colours" },
    { "ui.vim_mode", TYPE_FLAG, LOOKS, NULL, "vim keys in the scrollback" },
    { "ui.show_thinking_blocks", TYPE_FLAG, LOOKS, NULL, "whether reasoning is shown" },
    { "ui.auto_dark_theme", TYPE_LINE, LOOKS, NULL, "the theme for a dark terminal" },
    { "ui.auto_light_theme", TYPE_LINE, LOOKS, NULL, "the theme for a light terminal" },
    { "ui.screen_mode", TYPE_CHOICE, LOOKS, "fullscreen minimal", "how a session opens" },
    { "ui.simple_mode", TYPE_FLAG, LOOKS, NULL, "readline keys in the prompt, else vim's" },
    { "ui.compact_mode", TYPE_FLAG, LOOKS, NULL, "whether to leave out margins and hints" },
    { "ui.show_timestamps", TYPE_FLAG, LOOKS, NULL, "whether messages show their time" },
    { "ui.collapsed_edit_blocks", TYPE_FLAG, LOOKS, NULL, "whether diffs start folded" },
    { "ui.max_thoughts_width", TYPE_INTEGER, LOOKS, "20 2000", "columns for reasoning" },
    { "ui.scroll_lines", TYPE_INTEGER, LOOKS, "1 10", "rows for a notch of the wheel" },
    { "ui.scroll_speed", TYPE_INTEGER, LOOKS, "1 100", "the wheel's speed; 50 is usual" },
    { "toolset.ask_user_question.timeout_enabled", TYPE_FLAG, LOOKS, NULL,
        "whether the model's questions expire" },
    { "toolset.ask_user_question.timeout_secs", TYPE_INTEGER, LOOKS, "1 2000000",
        "seconds until they do" },
    { "ui.invert_scroll", TYPE_FLAG, LOOKS, NULL, "whether the wheel is reversed" },
    { "ui.notifications.method", TYPE_CHOICE, LOOKS, "auto osc9 osc99 osc777 bel none",
        "how to notify" },
    { "ui.notifications.condition", TYPE_CHOICE, LOOKS, "unfocused always never",
        "when to notify" },
    { "ui.notifications.idle_threshold_secs", TYPE_INTEGER, LOOKS, SECONDS,
        "seconds without focus first" },
    { "ui.notifications.events", TYPE_LIST, LOOKS, NULL, "what to notify of" },
    { "ui.notifications.progress_bar", TYPE_FLAG, LOOKS, NULL, "progress in the terminal's tab" },
    { "ui.notifications.title.enabled", TYPE_FLAG, LOOKS, NULL, "whether to set the title" },
    { "ui.notifications.title.items", TYPE_LIST, LOOKS, NULL, "what the title shows" },
    { "ui.group_tool_verbs", TYPE_FLAG, LOOKS, NULL, "whether reads and searches share a row" },
    { "ui.scroll_mode", TYPE_CHOICE, LOOKS, "auto wheel trackpad", "what scrolls" },
    { "ui.default_selected_permission", TYPE_CHOICE, LOOKS, "allow_once reject",
        "the answer that Enter gives, which never lasts" },
    { "hints.project_picker_disabled", TYPE_FLAG, LOOKS, NULL, "there is no picker" },
    { "hints.memory_modal_fullscreen", TYPE_FLAG, LOOKS, NULL, "whether /memory fills the screen" },
    { "dashboard.enabled", TYPE_FLAG, LOOKS, NULL, "whether the dashboard opens" },
    { "dashboard.grouping", TYPE_CHOICE, LOOKS, "state directory", "its sections" },
    { "dashboard.pinned", TYPE_LIST, LOOKS, NULL, "the sessions that it lists first" },
    { "ui.remember_tool_approvals", TYPE_FLAG, LOOKS, NULL, "kigi always offers to" },

    { "cli.auto_update", TYPE_NEVER, ANY, NULL, "update itself" },
    { "features.telemetry", TYPE_NEVER, ANY, NULL, "send telemetry" },
    { "features.feedback", TYPE_NEVER, ANY, NULL, "send feedback" },
    { "features.remote_fetch", TYPE_NEVER, ANY, NULL, "fetch a catalogue unasked" },
    { "features.managed_config", TYPE_NEVER, ANY, NULL, "fetch configuration" },
    { "features.lsp_tools", TYPE_FLAG, USER, NULL, "whether the model has the tool lsp" },
    { "features.two_pass_compaction", TYPE_NEVER, ANY, NULL, "compact in two passes" },
    { "features.codebase_indexing", TYPE_NEVER, ANY, NULL, "index code; see lsp_tools" },
    { "tools.respect_gitignore", TYPE_NEVER, ANY, NULL, "hide ignored files; see [sandbox] deny" },
    { "ui.notifications.sleep_prevention", TYPE_NEVER, ANY, NULL,
        "keep the machine awake; start it with systemd-inhibit" },
    { "telemetry.*", TYPE_NEVER, ANY, NULL, "send telemetry" },

#define ABSENT(key, instead) { key, TYPE_ABSENT, ANY, NULL, instead }
    ABSENT("agent", "use --agent or --rules"),
    ABSENT("dashboard.reorder", "the order of pinned counts"),
    ABSENT("folder_trust", "use --trust or `kigi trust`"),
    ABSENT("hints.new_session_worktree_mode", "use /new --worktree"),
    ABSENT("hints.fork_worktree_mode", "use /fork --worktree"),
    ABSENT("toolset.web_fetch.proxy_endpoint", "set HTTPS_PROXY"),
    ABSENT("ui.notifications.hooks", "use a Notification or Stop hook"),
    { 0 },
};
/* clang-format on */

const char *schema_below(const struct setting *setting, const char *const *path) {
    const char *rest = setting->key;
    for (; *path; path++) {
        size_t len = strcspn(rest, ".");
        if (len == 0 || (*rest != '*' && (strncmp(rest, *path, len) != 0 || (*path)[len])))
            return NULL;
        rest += len + (rest[len] == '.');
    }
    return rest;
}

const struct setting *schema_find(const char *const *path, unsigned mask) {
    const struct setting *elsewhere = NULL;
    for (const struct setting *setting = schema; setting->key; setting++) {
        if (schema_below(setting, path) == NULL)
            continue;
        if (setting->mask & mask)
            return setting;
        /* Claude's names mean nothing in kigi's files, nor kigi's in Claude's. */
        if (elsewhere == NULL && !((setting->mask | mask) & FORMAT_CLAUDE))
            elsewhere = setting;
    }
    return elsewhere;
}
