# Completion of kprof for fish.

function __kprof_verb_is
    set -l words (commandline -opc)
    set -q words[2]; and not contains -- -- $words; and contains -- $words[2] $argv
end

function __kprof_command
    set -l words (commandline -opc)
    set -l dashes (contains -i -- -- $words); or return
    set -e words[1..$dashes]
    complete -C (string join ' ' -- (string escape -- $words) (commandline -ct))
end

set -l when 'test (count (commandline -opc)) -eq 1'
complete -c kprof -n $when -f -a record -d 'sample a command, processes or the system'
complete -c kprof -n $when -f -a report -d 'show where the time went'
complete -c kprof -n $when -f -a annotate -d 'show hot lines and instructions'
complete -c kprof -n $when -f -a diff -d 'tell whether a change made it slower'
complete -c kprof -n $when -f -a export -d 'write a flame graph or another format'
complete -c kprof -n $when -f -a session -d 'control a background recorder'
complete -c kprof -n $when -f -a info -d 'describe a trace'
complete -c kprof -n $when -f -a list -d 'list events'
complete -c kprof -n $when -f -a doctor -d 'show what can be recorded here'
complete -c kprof -n $when -l help -d 'show help'
complete -c kprof -n $when -l version -d 'print the version'

set when '__kprof_verb_is record report annotate diff export session info list doctor'
complete -c kprof -n $when -l color -x -a 'auto always never' -d 'when to use colour'
complete -c kprof -n $when -l no-pager -d 'do not use the pager'
complete -c kprof -n $when -s v -l verbose -d 'say which files were used'
complete -c kprof -n $when -s h -l help -d 'show help'

set when '__kprof_verb_is record session'
complete -c kprof -n $when -s e -l event -x -d 'what to sample'
complete -c kprof -n $when -s F -l freq -x -d 'samples a second'
complete -c kprof -n $when -s c -l count -x -d 'sample every Nth event'
complete -c kprof -n $when -l call-graph -x -a 'dwarf fp none' -d 'how to get stacks'
complete -c kprof -n $when -s g -d 'changes nothing'
complete -c kprof -n $when -s a -l all-cpus -d 'sample the whole system'
complete -c kprof -n $when -s p -l pid -x -a '(__fish_complete_pids)' -d 'sample running processes'
complete -c kprof -n $when -s t -l tid -x -d 'sample running threads'
complete -c kprof -n $when -s C -l cpu -x -d 'sample these CPUs'
complete -c kprof -n $when -s G -l cgroup -x -d 'sample a cgroup'
complete -c kprof -n $when -l no-kernel -d 'sample user space only'
complete -c kprof -n $when -s k -l vmlinux -r -F -d 'the running kernel'
complete -c kprof -n $when -l kallsyms -r -F -d 'a saved /proc/kallsyms'
complete -c kprof -n $when -l off-cpu -d 'also record blocked time'
complete -c kprof -n $when -l count-calls -x -d 'count calls of kernel functions'
complete -c kprof -n $when -s m -l mmap-pages -x -d 'size of each ring'

set when '__kprof_verb_is report annotate export info'
complete -c kprof -n $when -s i -l input -r -F -d 'the trace to read'

set when '__kprof_verb_is record diff export'
complete -c kprof -n $when -s o -l output -r -F -d 'where to write'

set when '__kprof_verb_is report annotate diff export'
complete -c kprof -n $when -s e -l event -x -d 'the event to use'
complete -c kprof -n $when -s c -l comms -x -d 'only these commands'
complete -c kprof -n $when -s d -l dsos -x -d 'only these images'
complete -c kprof -n $when -s S -l symbols -x -d 'only these functions'
complete -c kprof -n $when -l pid -x -d 'only these processes'
complete -c kprof -n $when -l tid -x -d 'only these threads'
complete -c kprof -n $when -l cpu -x -d 'only these CPUs'
complete -c kprof -n $when -l time -x -d 'only this stretch, in seconds'
complete -c kprof -n $when -l full-names -d 'do not shorten names'

set when '__kprof_verb_is report annotate diff export info'
complete -c kprof -n $when -s k -l vmlinux -r -F -d 'the recorded kernel'
complete -c kprof -n $when -l kallsyms -r -F -d 'a saved /proc/kallsyms'
complete -c kprof -n $when -l no-kernel-symbols -d 'show the kernel as one row'
complete -c kprof -n $when -s p -l search-path -r -F -d 'where to look for binaries'
complete -c kprof -n $when -l symfs -x -a '(__fish_complete_directories)' -d 'another root to look under'
complete -c kprof -n $when -l binary -r -F -d 'the program of a gmon.out'

set when '__kprof_verb_is report diff export'
complete -c kprof -n $when -l inline -d 'show inlined functions'

set when '__kprof_verb_is record'
complete -c kprof -n $when -l duration -x -d 'stop after this long'
complete -c kprof -n $when -l repeat -x -d 'run the command N times'
complete -c kprof -n $when -s q -l quiet -d 'print no summary'

set when '__kprof_verb_is report'
complete -c kprof -n $when -l view -x -a 'flat tree apps arcs gprof' -d 'what to show'
complete -c kprof -n $when -s l -d 'the flat view'
complete -c kprof -n $when -s g -l call-graph -d 'show callers under each row'
complete -c kprof -n $when -l children -d 'add inclusive cost'
complete -c kprof -n $when -l no-children -d 'self cost only'
complete -c kprof -n $when -s s -l sort -x -a 'comm pid tid cpu space image symbol srcline address' -d 'group by these keys'
complete -c kprof -n $when -s t -l percent-limit -x -d 'hide smaller rows'
complete -c kprof -n $when -l format -x -a 'text json csv' -d 'the form of the output'
complete -c kprof -n $when -l stdio -d 'changes nothing'
complete -c kprof -n $when -s n -d 'changes nothing'

set when '__kprof_verb_is annotate'
complete -c kprof -n $when -l source -d 'source lines only'
complete -c kprof -n $when -l asm -d 'instructions only'
complete -c kprof -n $when -l no-fold -d 'show stretches without samples'
complete -c kprof -n $when -l source-map -x -d 'where the sources moved'
complete -c kprof -n $when -l output-dir -x -a '(__fish_complete_directories)' -d 'write whole files here'
complete -c kprof -n $when -l format -x -a 'text json' -d 'the form of the output'
complete -c kprof -n $when -l stdio -d 'changes nothing'

set when '__kprof_verb_is diff'
complete -c kprof -n $when -l run -d 'record both commands, interleaved'
complete -c kprof -n $when -l repeat -x -d 'runs of each'
complete -c kprof -n $when -l warmup -x -d 'unrecorded runs of each'
complete -c kprof -n $when -s F -l freq -x -d 'samples a second'
complete -c kprof -n $when -l save -x -a '(__fish_complete_directories)' -d 'keep the traces here'
complete -c kprof -n $when -l threshold -x -d 'least growth of a function'
complete -c kprof -n $when -l total-threshold -x -d 'least growth of the whole'
complete -c kprof -n $when -l min-share -x -d 'least part of the total'
complete -c kprof -n $when -l ignore -x -d 'functions that never decide'
complete -c kprof -n $when -l strict -d 'fail if inconclusive'
complete -c kprof -n $when -l format -x -a 'text json markdown junit html' -d 'the form of the output'

set when '__kprof_verb_is export'
complete -c kprof -n $when -l format -x -a 'folded html svg pprof gmon kprof' -d 'the form of the output'
complete -c kprof -n $when -l count -x -a 'samples weight' -d 'the numbers in folded stacks'

set when '__kprof_verb_is info'
complete -c kprof -n $when -l check -d 'fail unless the trace is whole'
complete -c kprof -n $when -l format -x -a 'text json' -d 'the form of the output'

set when '__kprof_verb_is list'
complete -c kprof -n $when -l all -d 'also unavailable events'

set when '__kprof_verb_is doctor'
complete -c kprof -n $when -s k -l vmlinux -r -F -d 'check against the running kernel'

set -l actions start stop dump save reset shutdown status list
complete -c kprof -n "__kprof_verb_is session; and not __fish_seen_subcommand_from $actions" -a "$actions"
complete -c kprof -n '__kprof_verb_is annotate session list doctor' -f
complete -c kprof -n '__fish_seen_subcommand_from record' -a '(__kprof_command)'
