# The likelihood that the user asks for, per variable.

# A family per name, or NULL.
read_family <- function(family, series) {
  if (is.null(family)) {
    return(NULL)
  }
  choices <- c("normal", "count", "category")
  if (is.list(family)) family <- unlist(family)
  if (!is.character(family) || !all(family %in% choices) || is.null(names(family)) && length(family) != 1) {
    abort_argument("family", paste("one of", toString(dQuote(choices, FALSE)), "for all, or per name"), family)
  }
  numbers <- setdiff(series$variables[series$usable], names(series$levels))
  if (is.null(names(family))) family <- stats::setNames(rep(family, length(numbers)), numbers)
  match_variables(names(family), series$variables, "family")
  for (name in intersect(names(family), series$variables[series$usable])) check_family(family[[name]], name, series)
  family
}

check_family <- function(family, name, series) {
  values <- stats::na.omit(c(variable_values(series, name)))
  if (family != "category" && name %in% names(series$levels)) {
    abort("argument", "{.field {name}} holds categories, so its {.arg family} cannot be {.val {family}}.")
  }
  if (family == "count" && (min(values) < 0 || any(values != round(values)))) {
    abort("argument", "{.field {name}} cannot be a count, since not all its values are whole numbers from 0.")
  }
  if (family == "category" && length(unique(values)) > core$max_symbols) {
    abort("argument", "{.field {name}} cannot be a category, since it has over {core$max_symbols} values.")
  }
}

# For the core, where -1 leaves the choice to it. A category that is a number is a score.
family_codes <- function(family, series) {
  names <- series$variables[series$usable]
  asked <- sub("category", "score", c(character(), family)[names], fixed = TRUE)
  match(replace(asked, names %in% names(series$levels), "category"), family_kinds, 0L) - 1L
}
