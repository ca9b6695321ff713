#' @keywords internal
#' @aliases cits-package NULL
#' @useDynLib cits, .registration = TRUE, .fixes = "C_"
"_PACKAGE"

# ggplot2 supplies `.data` when it evaluates a mapping. Importing it would load ggplot2 with cits.
.data <- NULL

`%||%` <- function(value, fallback) if (is.null(value)) fallback else value

# rbind() for many tables with the same plain columns, in linear time.
stack_tables <- function(tables) {
  columns <- stats::setNames(nm = names(tables[[1]]))
  list2DF(lapply(columns, function(name) do.call(c, lapply(unname(tables), `[[`, name))))
}
