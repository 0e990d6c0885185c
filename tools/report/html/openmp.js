
function addThreads() {}
