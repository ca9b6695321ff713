#' @keywords internal
#' @aliases cits-package NULL
#' @useDynLib cits, .registration = TRUE, .fixes = "C_"
"_PACKAGE"

# ggplot2 supplies `.data` when it evaluates a mapping. Importing it would load ggplot2 with cits.
.data <- NULL

`%||%` <- function(value, fallback) if (is.null(value)) fallback else value
