/* Tells from a file's start whether it is a trace, and whose. */
#ifndef RANKWEAVE_INPUT_TRACES_AUTHORSHIP_H
#define RANKWEAVE_INPUT_TRACES_AUTHORSHIP_H

enum authorship {
    NO_TRACE,
    OTHER_JSON, /* with no event; or anything else in gzip */
    FOREIGN_TRACE,
    OWN_TRACE
};

enum authorship authorship_of(const char *path);

#endif
