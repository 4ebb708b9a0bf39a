// Joins its arguments into one name, after expanding them.
#define PASTE_2(a, b) PASTE_2_EXPANDED(a, b)
#define PASTE_2_EXPANDED(a, b) a##b
