//! Environment variables in a URL, as `${NAME}`. Only the server gets the value; output and locks
//! keep the name.

use percent_encoding::percent_encode;

use super::{Address, AddressError, ESCAPED};

/// Whether `${name}` is a variable, to us and to a shell.
pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// `text` with each `${NAME}` replaced by what `value` gives.
fn expand(text: &str, value: &dyn Fn(&str) -> Option<String>) -> Result<String, AddressError> {
    let mut parts = text.split("${");
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (name, rest) = (part
            .split_once('}')
            .filter(|(name, _)| is_variable_name(name)))
        .ok_or_else(|| AddressError("expected a variable's name and '}' after '${'".into()))?;
        let unset = || AddressError(format!("it needs the environment variable {name}"));
        expanded.extend([&value(name).ok_or_else(unset)?, rest]);
    }
    Ok(expanded)
}

impl Address {
    /// Reads a URL whose variables have the values that `value` gives.
    pub(super) fn with_variables(
        text: &str,
        value: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, AddressError> {
        let scheme = (text.split_inclusive("://").next()).filter(|it| it.ends_with("://"));
        let scheme = scheme.unwrap_or_default();
        // A URL is accepted with a slash missing, but its login would then be taken for a part of
        // the path, and printed.
        let is_local = ["/", ".", "file:"].iter().any(|it| text.starts_with(it));
        let has_login = text.split_once('@').is_some_and(|it| it.0.contains(':'));
        if scheme.is_empty() && !is_local && has_login {
            return Err(AddressError("expected '://' before the login".into()));
        }
        let rest = &text[scheme.len()..];
        let login_end = rest
            .rfind('@')
            .filter(|_| !["", "file://"].contains(&scheme));
        let (login, place) = rest.split_at(login_end.map_or(0, |at| at + 1));
        // A variable in the login holds a token as it was issued, so its value is escaped for the
        // URL.
        let escaped = |name: &str| Some(percent_encode(value(name)?.as_bytes(), ESCAPED).collect());
        let expanded = [
            expand(scheme, value)?,
            expand(login, &escaped)?,
            expand(place, value)?,
        ];
        // The login is printed only if its password is one variable and nothing else.
        let secret = login.split_once(':').map_or(login, |(_, secret)| secret);
        let is_variable = secret.starts_with("${") && secret.find('}') == Some(secret.len() - 2);
        let login = if is_variable { login } else { "" };
        Ok(Self {
            written: Some([scheme, login, place.trim_end_matches('/')].concat()),
            ..Self::parse(&expanded.concat())?
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_is_expanded_for_the_server_and_printed_by_its_name() {
        let value = |name: &str| match name {
            "TOKEN" => Some("s/cret".into()),
            "BASE" => Some("https://me:s%2Fcret@example.com".into()),
            _ => None,
        };
        for (text, printed, path) in [
            (
                "https://me:${TOKEN}@example.com/",
                "https://me:${TOKEN}@example.com/a",
                "/a",
            ),
            (
                "https://me:s%2Fcret@example.com/${TOKEN}",
                "https://example.com/${TOKEN}/a",
                "/s/cret/a",
            ),
            ("${BASE}/apt/", "${BASE}/apt/a", "/apt/a"),
        ] {
            let file = Address::with_variables(text, &value).unwrap().join("a");
            assert_eq!((&*file.to_string(), file.url.path()), (printed, path));
            assert_eq!(file.authorization.as_deref(), Some("Basic bWU6cy9jcmV0"));
        }
        let unset = Address::with_variables("https://example.com/${OTHER}", &value);
        assert!(unset.unwrap_err().to_string().ends_with("variable OTHER"));
    }
}
