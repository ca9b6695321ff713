# Every condition has the classes cits_<level>_<kind> and cits_<level>. Messages are cli templates.

# Lines stay unwrapped, so a message is the same at any width and on any worker. Named lines are bullets.
format_lines <- function(templates, env) {
  lines <- gsub("\\s*\n\\s*", " ", templates)
  is_template <- grepl("[{}]", lines)
  lines[is_template] <- vapply(lines[is_template], function(line) cli::format_inline(line, .envir = env), "")
  paste0(ifelse(nzchar(names(templates) %||% ""), "* ", ""), lines, collapse = "\n")
}

abort <- function(kind, ..., env = parent.frame()) {
  text <- format_lines(c(...), env)
  stop(errorCondition(text, class = c(paste0("cits_error_", kind), "cits_error")))
}

warn <- function(kind, ..., env = parent.frame()) {
  text <- format_lines(c(...), env)
  warning(warningCondition(text, class = c(paste0("cits_warning_", kind), "cits_warning")))
}

# Returns the text.
inform <- function(kind, ..., env = parent.frame()) {
  note <- simpleMessage(paste0(format_lines(c(...), env), "\n"))
  class(note) <- c(paste0("cits_message_", kind), "cits_message", class(note))
  message(note)
  invisible(note$message)
}

with_commas <- function(count) format(count, big.mark = ",", scientific = FALSE, trim = TRUE)

counted <- function(count, noun) paste0(with_commas(count), " ", noun, if (count != 1) "s")

quietly <- function(code) suppressMessages(suppressWarnings(code, "cits_warning"), "cits_message")
