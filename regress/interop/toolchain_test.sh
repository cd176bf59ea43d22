#!/usr/bin/env atf-sh
# Real compilers, package managers, a debugger and a browser, in a cell with no network.
# shellcheck disable=SC2016,SC2088 # the commands are expanded in the cell
. "$KIGI_SOURCE/regress/interop/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/cell.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

# usage: prints PATTERN COMMAND
prints() {
	printf '[sandbox]\nnetwork = "deny"\n' >"$HOME/.kigi/config.toml"
	allowed "$2" -o "match:$1" -e ignore
}

quietly() {
	atf_check -o ignore -e ignore "$@"
}

fingerprint() {
	find "$@" -printf '%p %m %s %T@\n' | sort
}

# The command must work without changing the person's cache, and fail once that is gone.
# usage: uses_cache DIRECTORY PATTERN COMMAND
uses_cache() {
	fingerprint "$1" >"$TOP/before"
	prints "$2" "$3"
	fingerprint "$1" | cmp - "$TOP/before" || atf_fail "$1 changed"
	chmod -R u+w "$1" ~/.cache/kigi
	rm -rf "$1" ~/.cache/kigi
	allowed "$3" -s not-exit:0 -o ignore -e ignore
}

# Serves a directory on the test's own loopback, which no cell can reach.
# usage: serve DIRECTORY PORT
serve() {
	python3 -m http.server -b 127.0.0.1 -d "$1" "$2" >/dev/null 2>&1 &
	wait_until curl -fso /dev/null "http://127.0.0.1:$2/"
}

test_case make_gcc_and_gdb
make_gcc_and_gdb() {
	echo 'int answer(int n) { return n; } int main(void) { return answer(42) - 42; }' >main.c
	printf 'CFLAGS = -g\nall: main one\none:\n\t@+echo built\n' >Makefile
	prints built 'make -j2 && ./main'
	prints 'answer \(n=42\)' 'gdb -batch -ex "break answer" -ex run ./main'
}

test_case python_threads_processes_and_servers
python_threads_processes_and_servers() {
	cat >test_all.py <<-'EOF'
		import asyncio, concurrent.futures, multiprocessing, pytest
		from multiprocessing import shared_memory

		def test_a_thread_wakes_the_loop_of_a_server():
		    async def serve(reader, writer):
		        writer.write(await asyncio.to_thread(bytes.upper, b"hello\n"))
		    async def main():
		        server = await asyncio.start_server(serve, "localhost", 5173)
		        reader, writer = await asyncio.open_connection("localhost", 5173)
		        return await reader.readline()
		    assert asyncio.run(main()) == b"HELLO\n"

		@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
		def test_a_pool(method):
		    context = multiprocessing.get_context(method)
		    with concurrent.futures.ProcessPoolExecutor(2, context) as pool:
		        assert list(pool.map(abs, [-1, -2])) == [1, 2]

		def test_shared_memory(tmp_path):
		    shared_memory.SharedMemory(create=True, size=10).unlink()
	EOF
	prints '5 passed' 'python3 -m pytest -q'
}

make_wheel() {
	mkdir -p "$TOP/index/tiny" "$TOP/wheel/tiny-1.0.dist-info"
	(
		cd "$TOP/wheel/tiny-1.0.dist-info" || exit
		echo 'def main(): print("tiny works")' >../tiny.py
		printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n' >METADATA
		printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >WHEEL
		printf '[console_scripts]\ntiny = tiny:main\n' >entry_points.txt
		echo 'tiny-1.0.dist-info/RECORD,,' >RECORD
		cd .. && python3 -m zipfile -c "$TOP/index/tiny/tiny-1.0-py3-none-any.whl" ./*
	)
}

test_case a_venv_from_pyenv_works_outside
a_venv_from_pyenv_works_outside() {
	make_wheel
	cp "$TOP"/index/tiny/*.whl .
	mkdir -p ~/.pyenv/versions/3/bin ~/.pyenv/shims
	cp /usr/bin/python3 ~/.pyenv/versions/3/bin
	printf '#!/bin/sh\nexec ~/.pyenv/versions/$(cat ~/.pyenv/version)/bin/python3 "$@"\n' >~/.pyenv/shims/python
	chmod +x ~/.pyenv/shims/python
	echo 3 >~/.pyenv/version
	PATH=~/.pyenv/shims:$PATH
	prints 'home = .*/.pyenv/versions/3' 'python -m venv --without-pip .venv && cat .venv/pyvenv.cfg &&
	    pip --python .venv/bin/python install --no-index ./*.whl'
	atf_check -o 'inline:tiny works\n' .venv/bin/tiny
}

test_case uv_installs_from_the_persons_cache
uv_installs_from_the_persons_cache() {
	counterpart uv
	make_wheel
	serve "$TOP/index" 18201
	install='uv venv -c && uv pip install --default-index http://127.0.0.1:18201 tiny'
	quietly -x "$install"
	rm -r .venv
	prints 'tiny works' "$install --offline && .venv/bin/tiny"
	atf_check -o 'inline:tiny works\n' .venv/bin/tiny
	uses_cache ~/.cache/uv 'tiny works' "$install --offline && .venv/bin/tiny"
}

test_case npm_from_nvm_installs_from_the_persons_cache
npm_from_nvm_installs_from_the_persons_cache() {
	counterpart nodejs
	nvm=~/.nvm/versions/node/v24
	mkdir -p "$nvm/bin" "$TOP/registry/package"
	cp -R "$COUNTERPART/bin/node" "$COUNTERPART/bin/npm" "$nvm/bin"
	ln -s "$COUNTERPART/lib" "$nvm/lib"
	PATH=$nvm/bin:$PATH
	echo '{"name":"tiny","version":"1.0.0","bin":"tiny.js"}' >"$TOP/registry/package/package.json"
	cat >"$TOP/registry/package/tiny.js" <<-'EOF'
		#!/usr/bin/env node
		console.log(require("child_process").execFileSync("echo", ["tiny", process.execPath]) + "")
	EOF
	tar -C "$TOP/registry" -czf "$TOP/registry/tiny.tgz" package
	serve "$TOP/registry" 18202
	echo '{"dependencies":{"tiny":"http://127.0.0.1:18202/tiny.tgz"}}' >package.json
	# This build of Node would look for its own where it was installed.
	export OPENSSL_CONF=/dev/null
	quietly npm install --no-audit
	rm -r node_modules
	prints 'tiny .*/.nvm/' 'npm ci --no-audit && node_modules/.bin/tiny'
	atf_check -o 'match:^tiny' node_modules/.bin/tiny
	uses_cache ~/.npm/_cacache added 'npm ci --offline'
}

test_case cargo_from_rustup_builds_from_the_persons_cache
cargo_from_rustup_builds_from_the_persons_cache() {
	counterpart rust
	toolchain=~/.rustup/toolchains/stable
	mkdir -p "$toolchain/bin" ~/.cargo/bin .cargo src "$TOP/registry/ti/ny" "$TOP/tiny-1.0.0/src"
	ln -s "$COUNTERPART/lib" "$toolchain/lib"
	cp "$COUNTERPART/bin/rustc" "$toolchain/bin"
	ln -s "$COUNTERPART/bin/cargo" "$toolchain/bin"
	for name in cargo rustc; do
		printf '#!/bin/sh\nexec %s "$@"\n' "$toolchain/bin/$name" >~/.cargo/bin/$name
		chmod +x ~/.cargo/bin/$name
	done
	PATH=~/.cargo/bin:$PATH
	package='[package]\nname = "%s"\nversion = "1.0.0"\nedition = "2021"\n%b'
	# shellcheck disable=SC2059 # the format above
	{
		printf "$package" tiny '' >"$TOP/tiny-1.0.0/Cargo.toml"
		printf "$package" app '[dependencies]\ntiny = { version = "1", registry = "own" }\n' >Cargo.toml
	}
	echo 'pub const TEXT: &str = "tiny works";' >"$TOP/tiny-1.0.0/src/lib.rs"
	echo 'fn main() { println!("{}", tiny::TEXT) }' >src/main.rs
	tar -C "$TOP" -czf "$TOP/registry/tiny.crate" tiny-1.0.0
	printf '{"name":"tiny","vers":"1.0.0","deps":[],"features":{},"cksum":"%.64s"}\n' \
	    "$(sha256sum <"$TOP/registry/tiny.crate")" >"$TOP/registry/ti/ny/tiny"
	echo '{"dl":"http://127.0.0.1:18203/{crate}.crate"}' >"$TOP/registry/config.json"
	echo 'registries.own.index = "sparse+http://127.0.0.1:18203/"' >.cargo/config.toml
	serve "$TOP/registry" 18203
	quietly cargo fetch
	prints 'tiny works' 'cargo run'
	uses_cache ~/.cargo/registry 'tiny works' 'cargo run --offline'
}

test_case go_builds_from_the_persons_cache
go_builds_from_the_persons_cache() {
	module=example.org/tiny
	mkdir -p "$TOP/proxy/$module/@v" "$TOP/source/$module@v1.0.0"
	echo "module $module" | tee "$TOP/proxy/$module/@v/v1.0.0.mod" >"$TOP/source/$module@v1.0.0/go.mod"
	echo 'package tiny; const Text = "tiny works"' >"$TOP/source/$module@v1.0.0/tiny.go"
	echo '{"Version":"v1.0.0"}' >"$TOP/proxy/$module/@v/v1.0.0.info"
	(cd "$TOP/source" && python3 -c 'import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as out: [out.write(name) for name in sys.argv[2:]]' \
	    "$TOP/proxy/$module/@v/v1.0.0.zip" $module@v1.0.0/*)
	printf 'module app\ngo 1.19\nrequire %s v1.0.0\n' $module >go.mod
	echo "package main; import \"$module\"; func main() { println(tiny.Text) }" >main.go
	quietly env GOPROXY="file://$TOP/proxy" GONOSUMDB=$module GOFLAGS=-modcacherw go mod tidy
	uses_cache ~/go/pkg/mod 'tiny works' 'export GOPROXY=off; go vet && go run . 2>&1'
}

test_case java_compiles_and_serves
java_compiles_and_serves() {
	cat >Main.java <<-'EOF'
		import java.net.*;
		class Main {
		    public static void main(String[] words) throws Exception {
		        var server = new ServerSocket(0);
		        new Socket("localhost", server.getLocalPort()).getOutputStream().write(42);
		        java.nio.file.Files.createTempFile("a", "b");
		        System.out.println(server.accept().getInputStream().read());
		    }
		}
	EOF
	prints '^42$' 'javac Main.java && java Main'
}

test_case headless_chromium_renders_a_local_page
headless_chromium_renders_a_local_page() {
	echo '<p id=p></p><script>p.textContent = 6 * 7</script>' >index.html
	prints '>42<' 'python3 -m http.server -b 127.0.0.1 5173 >/dev/null 2>&1 &
	    until curl -fso /dev/null localhost:5173; do sleep 0.05; done
	    chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
	        --dump-dom http://localhost:5173/'
}

test_case git_lfs_stores_and_restores
git_lfs_stores_and_restores() {
	repository
	quietly git lfs install --skip-repo
	prints '^oid sha256' 'set -e; git lfs track "*.bin"; echo large >a.bin; git add -A
	    git commit -qm Large; rm a.bin; git checkout -q a.bin; git show HEAD:a.bin'
	atf_check -o 'inline:large\n' cat a.bin
	atf_check git status -s
}

# Has the model install hooks, and approves once. The next commit must then run them, inside and out.
# usage: install_hooks COMMAND
install_hooks() {
	model <<-END
		run $1
		say Done.
		run git commit -qm Inside --allow-empty
		run $1
		say Done.
	END
	printf '%s\n' 'prompt x' 'await turn_end' 'answer yes' 'prompt y' 'await turn_end' |
	    attend --yolo >"$TOP/out"
	atf_check -o 'inline:1\n' grep -c '^ask ' "$TOP/out"
	result_lacks 1 'Exit code'
	result_has 2 'hook ran'
	result_lacks 3 'Exit code|review'
	atf_check -e 'match:hook ran' git commit -qm Outside --allow-empty
}

test_case husky_is_one_approval
husky_is_one_approval() {
	counterpart nodejs
	counterpart husky
	repository
	mkdir .husky
	echo 'echo hook ran' >.husky/pre-commit
	install_hooks husky
	allowed husky
	allowed 'echo changed >.husky/_/h' -e 'match:not installed: nobody is here'
	atf_check -o not-match:changed cat .husky/_/h
}

test_case pre_commit_is_one_approval
pre_commit_is_one_approval() {
	repository
	echo 'repos: [{repo: local, hooks: [{id: a, name: hook ran, entry: "true", language: system,
  always_run: true}]}]' >.pre-commit-config.yaml
	git add -A
	install_hooks 'pre-commit install'
}
