
function addSites() {}
