#include "supervisor/includes.h"

static const char allowed[] =
    "PATH HOME USER LOGNAME SHELL LANG LANGUAGE LC_ALL LC_CTYPE LC_COLLATE LC_MESSAGES LC_NUMERIC "
    "LC_TIME LC_MONETARY TZ TERM COLORTERM NO_COLOR CI SOURCE_DATE_EPOCH XDG_CONFIG_HOME "
    "XDG_DATA_HOME XDG_DATA_DIRS SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE "
    "NODE_EXTRA_CA_CERTS GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL "
    "EMAIL CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS MAKEFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH "
    "PKG_CONFIG_PATH CMAKE_PREFIX_PATH CUDA_HOME CUDA_VISIBLE_DEVICES VIRTUAL_ENV PYTHONPATH "
    "PYENV_ROOT PYENV_VERSION "
    "CONDA_PREFIX CONDA_DEFAULT_ENV NODE_PATH NODE_ENV NODE_OPTIONS NVM_DIR NVM_BIN VOLTA_HOME "
    "PNPM_HOME BUN_INSTALL DENO_INSTALL CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS GOPATH "
    "GOROOT GOFLAGS GOTOOLCHAIN GOOS GOARCH CGO_ENABLED JAVA_HOME MAVEN_HOME GRADLE_HOME "
    "ANDROID_HOME SDKMAN_DIR DOTNET_ROOT GEM_HOME GEM_PATH RBENV_ROOT PERL5LIB ASDF_DIR "
    "ASDF_DATA_DIR OPAM_SWITCH_PREFIX NIX_PATH";

static const char terminals[] = "TERM TERM_PROGRAM TERMINFO TERMINFO_DIRS COLORTERM COLORFGBG "
                                "NO_COLOR TMUX SSH_TTY TZ HOME ZELLIJ VTE_VERSION KIGI_DEMO";

static struct strv *matching(const struct strv *patterns) {
    struct strv *variables = temp_list();
    STRV_EACH (entry, &launch.environment) {
        const char *name = temp_until(entry, "=");
        const char *const *pattern = strv_items(patterns), *scheme = strstr(entry, "://");
        while (*pattern && fnmatch(*pattern, name, 0) != 0)
            pattern++;
        int kept = (int)(scheme ? (size_t)(scheme - entry) + 3 : strlen(name) + 1);
        /* A proxy's password passes only if it was asked for by name. */
        if (*pattern && !fnmatch("*_proxy=*@*", entry, FNM_CASEFOLD) && !strv_has(patterns, name))
            strv_add(variables, temp_text("%.*s%s", kept, entry, strrchr(entry, '@') + 1));
        else if (*pattern && !model_is_key_variable(name) && !matches("KIGI_*_URL=*[?]*", entry))
            strv_add(variables, entry);
    }
    return variables;
}

struct strv *environment_for_tools(bool confined) {
    struct strv *patterns = temp_split(confined ? allowed : "*", " ");
    strv_append(patterns, config_values(FROM_PERSON, "sandbox.pass_env"));
    return matching(strv_append(patterns, store_recall(project_identity(), "allowed")));
}

struct strv *environment_for_terminal(void) {
    return matching(temp_split(terminals, " "));
}

struct strv *environment_proxy_options(void) {
    return PAIRS("http_proxy", either(launch_variable("http_proxy"), launch_variable("HTTP_PROXY")),
        "https_proxy", either(launch_variable("https_proxy"), launch_variable("HTTPS_PROXY")),
        "no_proxy", either(launch_variable("no_proxy"), launch_variable("NO_PROXY")), "ca_file",
        either(launch_variable("SSL_CERT_FILE"), launch_variable("CURL_CA_BUNDLE")), "ca_path",
        launch_variable("SSL_CERT_DIR"));
}
