//! Splits a script into tokens.

use std::ops::Range;

use super::{
    SyntaxError,
    syntax::{Arithmetic, Assignment, Bits, Comparison, Logic},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Int(i64),
    Real(f64),
    Text(&'a str),
    /// A name, and the field path after it, if any.
    Name(&'a str, &'a str),
    /// `.a.b[0]` after a closing bracket.
    Path(&'a str),
    Arithmetic(Arithmetic),
    Bits(Bits),
    Logic(Logic),
    Compare(Comparison),
    Assign(Assignment),
    Concat,
    Not,
    Complement,
    Question,
    Colon,
    Comma,
    Semicolon,
    Open,
    Close,
    OpenList,
    CloseList,
    End,
}

pub(super) struct Lexer<'a> {
    text: &'a str,
    at: usize,
}

fn continues_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    #[inline]
    pub fn next(&mut self) -> Result<(Token<'a>, Range<usize>), SyntaxError> {
        self.skip(|byte| byte.is_ascii_whitespace());
        // BehaviorTree.CPP's earlier parser let a backslash continue a line, and trees still do.
        while (self.peek(0), self.peek(1)) == (b'\\', b'\n') {
            self.at += 1;
            self.skip(|byte| byte.is_ascii_whitespace());
        }
        let start = self.at;
        let token = match self.peek(0) {
            _ if start == self.text.len() => Token::End,
            b'0'..=b'9' => self.number()?,
            b'\'' => self.string()?,
            b'A'..=b'Z' | b'a'..=b'z' | b'_' | b'@' => self.name(),
            b'.' if self.text[..start].ends_with([')', ']']) && self.at_field() => {
                Token::Path(self.path())
            }
            _ => self.operator()?,
        };
        Ok((token, start..self.at))
    }

    /// The byte that far ahead, or 0 past the end.
    fn peek(&self, ahead: usize) -> u8 {
        self.text
            .as_bytes()
            .get(self.at + ahead)
            .copied()
            .unwrap_or(0)
    }

    fn skip(&mut self, wanted: impl Fn(u8) -> bool) {
        self.at += self.text.as_bytes()[self.at..]
            .iter()
            .take_while(|&&byte| wanted(byte))
            .count();
    }

    fn name(&mut self) -> Token<'a> {
        let start = self.at;
        self.at += 1;
        self.skip(continues_name);
        match (&self.text[start..self.at], self.path()) {
            ("true", "") => Token::Real(1.0),
            ("false", "") => Token::Real(0.0),
            (name, path) => Token::Name(name, path),
        }
    }

    fn at_field(&self) -> bool {
        self.peek(0) == b'.' && self.peek(1).is_ascii_alphabetic()
    }

    /// The fields and fixed indices that come next.
    fn path(&mut self) -> &'a str {
        let start = self.at;
        loop {
            if self.at_field() {
                self.at += 1;
                self.skip(continues_name);
            } else if let Some(length) = self.index_length() {
                self.at += length;
            } else {
                return &self.text[start..self.at];
            }
        }
    }

    /// The length of the `[3]` or `[-1]` that comes next.
    fn index_length(&self) -> Option<usize> {
        let inside = self.text[self.at..].strip_prefix('[')?;
        let sign = usize::from(inside.starts_with('-'));
        let digits = inside[sign..]
            .bytes()
            .take_while(u8::is_ascii_digit)
            .count();
        (digits > 0 && self.peek(sign + digits + 1) == b']').then_some(sign + digits + 2)
    }

    fn number(&mut self) -> Result<Token<'a>, SyntaxError> {
        let start = self.at;
        let token = if self.peek(0) == b'0' && matches!(self.peek(1), b'x' | b'X') {
            self.at += 2;
            self.skip(|byte| byte.is_ascii_hexdigit());
            i64::from_str_radix(&self.text[start + 2..self.at], 16)
                .ok()
                .filter(|_| self.peek(0) != b'.')
                .map(Token::Int)
        } else {
            self.decimal()
        };
        let runs_on = continues_name(self.peek(0))
            || self.peek(0) == b'@'
            || (self.peek(0) == b'.' && self.peek(1) != b'.');
        token.filter(|_| !runs_on).ok_or_else(|| {
            self.skip(|byte| continues_name(byte) || byte == b'.');
            SyntaxError {
                bytes: start..self.at,
                message: format!("`{}` is not a number", &self.text[start..self.at]),
                help: "write numbers like 12, 0xFF, 1.0 or 1e3; an integer must fit in 64 bits"
                    .into(),
            }
        })
    }

    fn decimal(&mut self) -> Option<Token<'a>> {
        let start = self.at;
        self.skip(|byte| byte.is_ascii_digit());
        let integer_end = self.at;
        if self.peek(0) == b'.' && self.peek(1).is_ascii_digit() {
            self.at += 1;
            self.skip(|byte| byte.is_ascii_digit());
        }
        if matches!(self.peek(0), b'e' | b'E') {
            self.at += 1 + usize::from(matches!(self.peek(1), b'+' | b'-'));
            self.skip(|byte| byte.is_ascii_digit());
        }
        let digits = &self.text[start..self.at];
        match self.at == integer_end {
            true => digits.parse().ok().map(Token::Int),
            false => digits
                .parse()
                .ok()
                .filter(|real: &f64| real.is_finite())
                .map(Token::Real),
        }
    }

    fn string(&mut self) -> Result<Token<'a>, SyntaxError> {
        let (text, _) = self.text[self.at + 1..]
            .split_once('\'')
            .ok_or_else(|| SyntaxError {
                bytes: self.at..self.text.len(),
                message: "this string is never closed".into(),
                help: "end it with '".into(),
            })?;
        self.at += text.len() + 2;
        Ok(Token::Text(text))
    }

    fn operator(&mut self) -> Result<Token<'a>, SyntaxError> {
        let arithmetic = |operator, next| match next {
            b'=' => (Token::Assign(Assignment::Update(operator)), 2),
            _ => (Token::Arithmetic(operator), 1),
        };
        let (token, length) = match (self.peek(0), self.peek(1)) {
            (b'+', next) => arithmetic(Arithmetic::Add, next),
            (b'-', next) => arithmetic(Arithmetic::Subtract, next),
            (b'*', b'*') => {
                return Err(SyntaxError {
                    bytes: self.at..self.at + 2,
                    message: "scripts have no operator `**`".into(),
                    help: "write `pow(x, n)`".into(),
                });
            }
            (b'*', next) => arithmetic(Arithmetic::Multiply, next),
            (b'/', next) => arithmetic(Arithmetic::Divide, next),
            (b'.', b'.') => (Token::Concat, 2),
            (b'&', b'&') => (Token::Logic(Logic::And), 2),
            (b'|', b'|') => (Token::Logic(Logic::Or), 2),
            (b'=', b'=') => (Token::Compare(Comparison::Equal), 2),
            (b'!', b'=') => (Token::Compare(Comparison::NotEqual), 2),
            (b'<', b'=') => (Token::Compare(Comparison::LessOrEqual), 2),
            (b'>', b'=') => (Token::Compare(Comparison::GreaterOrEqual), 2),
            (b':', b'=') => (Token::Assign(Assignment::Create), 2),
            (b'=', _) => (Token::Assign(Assignment::Replace), 1),
            (b'<', _) => (Token::Compare(Comparison::Less), 1),
            (b'>', _) => (Token::Compare(Comparison::Greater), 1),
            (b'&', _) => (Token::Bits(Bits::And), 1),
            (b'|', _) => (Token::Bits(Bits::Or), 1),
            (b'^', _) => (Token::Bits(Bits::Xor), 1),
            (b'!', _) => (Token::Not, 1),
            (b'~', _) => (Token::Complement, 1),
            (b'?', _) => (Token::Question, 1),
            (b':', _) => (Token::Colon, 1),
            (b',', _) => (Token::Comma, 1),
            (b';', _) => (Token::Semicolon, 1),
            (b'(', _) => (Token::Open, 1),
            (b')', _) => (Token::Close, 1),
            (b'[', _) => (Token::OpenList, 1),
            (b']', _) => (Token::CloseList, 1),
            _ => return Err(self.stray_character()),
        };
        self.at += length;
        Ok(token)
    }

    fn stray_character(&self) -> SyntaxError {
        let stray = self.text[self.at..].chars().next().unwrap_or_default();
        let help = match stray {
            '"' | '‘' | '’' | '“' | '”' => "write strings in plain single quotes: 'text'",
            '{' | '}' => "in a script, write a key without braces",
            '.' => "write a real with digits on both sides of the point: 0.5",
            '%' => "scripts have no remainder operator; write `mod(x, n)`",
            '#' => "scripts have no comments",
            _ => "names hold only A to Z, a to z, digits and `_`",
        };
        SyntaxError {
            bytes: self.at..self.at + stray.len_utf8(),
            message: format!("`{stray}` has no meaning in a script"),
            help: help.into(),
        }
    }
}

/// The first `^` that looks like a power: `x^2`, `x^3` or `x^0.5`.
pub(crate) fn find_power(text: &str) -> Option<Range<usize>> {
    let (mut lexer, mut caret) = (Lexer::new(text), None);
    loop {
        let (token, bytes) = lexer
            .next()
            .ok()
            .filter(|(token, _)| *token != Token::End)?;
        let written = &text[bytes.clone()];
        let is_exponent = matches!(written, "2" | "3")
            || (matches!(token, Token::Real(_)) && written.contains('.'));
        if let Some(start) = caret.filter(|_| is_exponent) {
            return Some(start..bytes.end);
        }
        caret = (token == Token::Bits(Bits::Xor)).then_some(bytes.start);
    }
}
