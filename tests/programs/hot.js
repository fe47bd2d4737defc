function hot(x) {
    for (let i = 0; i < 1000000; i++) x = Math.imul(x ^ (x >>> 7), 0x9e3779b1) + 1 | 0;
    return x;
}

function caller() {
    let x = 1;
    for (let i = 0; i < 400; i++) x = hot(x);
    return x;
}

console.log(caller());
