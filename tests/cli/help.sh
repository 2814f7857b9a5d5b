#!/bin/sh
# The project that the examples of `--help` speak of.
git init -q -b main
printf '%s\n' '*' '!fee.txt' '!exhibit.toml' > .git/info/exclude
cat > exhibit.toml <<'END'
[checks.e2e]
command = "mkdir -p out && cp fee.txt out"
collect = ["out"]

[checks.unit]
command = "printf '1..1\\nok 1 - test_fee\\n' > unit.tap"
collect = ["unit.tap"]
END
echo 490 > fee.txt
git add . && git commit -qm base
git update-ref refs/remotes/origin/main HEAD
git update-ref refs/remotes/origin/release HEAD
git switch -qc topic
echo 590 > fee.txt
git commit -qam head

for folder in results/base results/head test-results artifacts; do
  mkdir -p "$folder"
  printf '1..1\nok 1 - test_fee\n' > "$folder/unit.tap"
done
mkdir docs screens ../bin ../remote
echo '# The shipping fee' > docs/fees.md
echo '# Old' > docs/old.md
echo '# The new shipping fee' > fees.md
echo 'command = "cat fee.txt"' > probe.toml
cat > ../bin/pytest <<'END'
#!/bin/sh
echo '<testsuite><testcase name="test_fee"/></testsuite>' > junit.xml
END
chmod +x ../bin/pytest
exhibit key new me.key

field() { sed "s/.*\"$1\":\"\([^\"]*\)\".*/\1/"; }
tests='echo picture > screens/cart.png; seq 20000 > trace.zip; seq 5000; echo timed out'
run=$(exhibit run --check e2e --collect screens --collect trace.zip --json -- sh -c "$tests" | field runId)
review=$(exhibit review --export downloaded-review --json | field id)
cat > ../ids <<END
review=$review
run=$run
key=$(field key < downloaded-review/findings.json)
SHA=$(git rev-parse HEAD)
END
cp -a . ../pristine-work
cp -a ../store ../pristine-store
