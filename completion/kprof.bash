# shellcheck shell=bash
# Completion of kprof for bash. Where it offers nothing, bash completes file names.

# Prints the options of a verb. One that needs a value ends in "=".
_kprof_options() {
    local sampling='-e= --event= -F= --freq= -c= --count= --call-graph= -g -a --all-cpus -p= --pid= -t= --tid=
        -C= --cpu= -G= --cgroup= --no-kernel -k= --vmlinux= --kallsyms= --off-cpu --count-calls= -m= --mmap-pages='
    local selection='-e= --event= -c= --comms= -d= --dsos= -S= --symbols= --pid= --tid= --cpu= --time='
    local files='-k= --vmlinux= --kallsyms= --no-kernel-symbols -p= --search-path= --symfs= --binary='
    local reading="$selection $files --full-names --format="
    case $1 in
        record) echo "$sampling -o= --output= --duration= --repeat= -q --quiet" ;;
        report) echo "$reading -i= --input= --inline --view= -l -g --call-graph --children --no-children -s= --sort=
            -t= --percent-limit= --stdio -n" ;;
        annotate) echo "$reading -i= --input= --source --asm --no-fold --source-map= --output-dir= --stdio" ;;
        diff) echo "$reading --inline --run --repeat= --warmup= -F= --freq= --save= --threshold= --total-threshold=
            --min-share= --ignore= --strict -o= --output=" ;;
        export) echo "$reading -i= --input= --inline -o= --output= --count=" ;;
        session) echo "$sampling" ;;
        info) echo "$files -i= --input= --check --format=" ;;
        list) echo '--all' ;;
        doctor) echo '-k= --vmlinux=' ;;
    esac
    echo '--color= --no-pager -v --verbose -h --help'
}

# Prints the values of a verb's option, if they are few.
_kprof_choices() {
    case "$1 $2" in
        *' --color') echo auto always never ;;
        'record --call-graph' | 'session --call-graph') echo dwarf fp none ;;
        'report --view') echo flat tree apps arcs gprof ;;
        'report -s' | 'report --sort') echo comm pid tid cpu space image symbol srcline address ;;
        'report --format') echo text json csv ;;
        'annotate --format' | 'info --format') echo text json ;;
        'diff --format') echo text json markdown junit html ;;
        'export --format') echo folded html svg pprof gmon kprof ;;
        'export --count') echo samples weight ;;
    esac
}

_kprof_offer() { mapfile -t COMPREPLY < <(compgen "$@"); }

_kprof() {
    local word=${COMP_WORDS[COMP_CWORD]} verb=${COMP_WORDS[1]}
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _kprof_offer -W 'record report annotate diff export session info list doctor --help --version' -- "$word"
        return
    fi

    # `pending` is the option whose value comes next, and `argument` where the words after the options begin.
    local options pending='' argument=0 has_argument='' i
    options=$(_kprof_options "$verb")
    for ((i = 2; i < COMP_CWORD && argument == 0; i++)); do
        if [[ $pending ]]; then
            # bash splits words at these two.
            [[ ${COMP_WORDS[i]} == [=:] || ${COMP_WORDS[i + 1]} == [=:] ]] || pending=''
        elif [[ ${COMP_WORDS[i]} == -- ]]; then
            argument=$((i + 1))
        elif [[ " $options" == *[[:space:]]"${COMP_WORDS[i]}="* ]]; then
            pending=${COMP_WORDS[i]}
        elif [[ ${COMP_WORDS[i]} != -* && $verb == record ]]; then
            argument=$i
        elif [[ ${COMP_WORDS[i]} != -* ]]; then
            has_argument=yes
        fi
    done

    if [[ $pending ]]; then
        word=${word#=}
        _kprof_offer -P "${word%"${word##*,}"}" -W "$(_kprof_choices "$verb" "$pending")" -- "${word##*,}"
    elif [[ $word == -* ]] && ((argument == 0)); then
        _kprof_offer -W "${options//=/}" -- "$word"
    elif [[ $verb == record && $word != */* ]] && ((argument == 0 || argument == COMP_CWORD)); then
        _kprof_offer -c -- "$word"
    elif [[ $verb == session && -z $has_argument ]]; then
        _kprof_offer -W 'start stop dump save reset shutdown status list' -- "$word"
    fi
}

complete -o default -F _kprof kprof
