/* page.html with its style and the scripts of each command, as the build embeds it. */
#ifndef RANKWEAVE_REPORT_HTML_PAGE_H
#define RANKWEAVE_REPORT_HTML_PAGE_H

#define HTML_REPORT_PLACE "{{report}}"

extern const unsigned char report_page[], diff_page[], scaling_page[];

#endif
