
function addFiles() {}
