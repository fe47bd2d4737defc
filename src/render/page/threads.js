/* global formatCount */
/* exported chooseThreads, groupsOf, threadChoices, tracksOf */
"use strict";

// The keys are those of the address, and choose what --tid, --pid and --comm do. Not every format tells the numbers.
const nameKey = ({name}) => `comm:${name}`;
const threadKey = thread => (thread.tid < 0 ? nameKey(thread) : `tid:${thread.tid}`);
const processKey = thread => (thread.pid < 0 ? threadKey(thread) : `pid:${thread.pid}`);

const numbered = (name, number) => (number < 0 ? name : `${name} ${number}`);
const threadLabel = ({name, tid}) => numbered(name, tid);
const processLabel = thread => (thread.pid < 0 ? threadLabel(thread) : numbered(thread.program, thread.pid));

const GROUP_LABELS = new Map([["program", ({program}) => program], ["process", processLabel], ["thread", threadLabel]]);

/**
 * Gathers threads by key, the heaviest first. A thread that is renamed or runs another program is listed again, so
 * each set has `size` for how many it truly has, and `main` for the entry that names it, with all of that one's names.
 */
function gatherThreads(threads, weights, keyOf) {
    const sets = new Map();
    for (const thread of threads) {
        const key = keyOf(thread);
        if (!sets.has(key)) sets.set(key, {key, threads: [], weight: 0, main: thread});
        const set = sets.get(key);
        set.threads.push(thread);
        set.weight += weights[thread.id];
        if (weights[thread.id] > weights[set.main.id]) set.main = thread;
    }
    return Array.from(sets.values(), set => {
        const lives = set.threads.filter(thread => threadKey(thread) === threadKey(set.main));
        const [name, program] = ["name", "program"].map(key => [...new Set(lives.map(life => life[key]))].join(" → "));
        return {...set, main: {...set.main, name, program}, size: new Set(set.threads.map(threadKey)).size};
    }).sort((a, b) => b.weight - a.weight);
}

/** Each thread, each process of several, and those that share a name. */
function threadChoices(threads, weights) {
    const gather = (keyOf, leastSize, label) => gatherThreads(threads, weights, keyOf)
        .filter(({size}) => size >= leastSize).map(set => ({...set, label: label(set.main)}));
    const singles = gather(threadKey, 1, threadLabel);
    const renamed = new Set(singles.flatMap(set => set.threads.filter(({name}) => name !== set.main.name)));
    const isWorthOffering = set => set.threads.length < threads.length && (set.size > 1 || renamed.has(set.threads[0]));
    return [
        ...gather(processKey, 2, thread => `process ${processLabel(thread)}`),
        ...gather(nameKey, 1, ({name}) => `every ${name}`).filter(isWorthOffering),
        ...singles,
    ].sort((a, b) => b.weight - a.weight);
}

/** Returns null if no thread has the key. */
function chooseThreads(threads, weights, key) {
    const kinds = [
        [threadKey, thread => `Thread: ${threadLabel(thread)}`],
        [processKey, thread => `Process: ${processLabel(thread)}`],
        [nameKey, ({name}) => `Threads: every ${name}`],
    ];
    for (const [keyOf, describe] of kinds) {
        const [set] = gatherThreads(threads.filter(thread => keyOf(thread) === key), weights, keyOf);
        if (set) return {...set, description: describe(set.main)};
    }
    return null;
}

/** The label under which each thread's stacks go; null unless `grouping` is a way to group. */
function groupsOf(threads, grouping) {
    return GROUP_LABELS.has(grouping) ? threads.map(GROUP_LABELS.get(grouping)) : null;
}

/** The timeline's tracks. Each comes after its `parent`, which holds its samples too. */
function tracksOf(threads, weights) {
    const [mostProcesses, busyShare] = [200, 0.01];
    const active = threads.filter(({id}) => weights[id] > 0);
    const processes = gatherThreads(active, weights, processKey);
    const [all] = gatherThreads(active, weights, () => "");
    const tracks = processes.length > 1 ? [{...all, label: "all"}] : [];
    const [parent] = tracks;
    for (const set of processes.slice(0, mostProcesses)) {
        const key = set.size > 1 ? set.key : threadKey(set.main);
        const process = {...set, key, label: processLabel(set.main), parent};
        const busy = gatherThreads(set.size > 1 ? set.threads : [], weights, threadKey)
            .filter(({weight}) => weight >= busyShare * all.weight)
            .map(thread => ({...thread, label: threadLabel(thread.main), parent: process, isThread: true}));
        tracks.push(process, ...busy);
    }
    const rest = processes.slice(mostProcesses);
    const [others] = gatherThreads(rest.flatMap(set => set.threads), weights, () => null);
    if (others) tracks.push({...others, label: formatCount(rest.length, "other process", "other processes"), parent});
    return tracks;
}
