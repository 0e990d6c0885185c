/* page.html with its style and scripts, as the build embeds it. */
#ifndef RANKWEAVE_REPORT_HTML_PAGE_H
#define RANKWEAVE_REPORT_HTML_PAGE_H

#define HTML_REPORT_PLACE "{{report}}"

extern const unsigned char html_page[];

#endif
