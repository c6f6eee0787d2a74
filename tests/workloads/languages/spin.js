// Uses as many milliseconds of CPU time as its argument says, nearly all in spinInner().
function spinInner(value) {
	for (let i = 0; i < 1000000; i++)
		value = (Math.imul(value, 31) + i) & 0xffffff;
	return value;
}

function spinOuter(durationMs) {
	const start = process.cpuUsage();
	let value = 1;

	while (process.cpuUsage(start).user < durationMs * 1000)
		value = spinInner(value);
	return value;
}

spinOuter(Number(process.argv[2]));
