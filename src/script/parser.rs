//! A Pratt parser that groups operators as BehaviorTree.CPP 4.10 does.

mod calls;

use std::ops::Range;

use super::{
    Dialect, MAX_NESTING, SyntaxError, Variable,
    kinds::Kinds,
    lexer::{Lexer, Token},
    syntax::{
        Arithmetic, Assignment, Bits, Comparison, Expr, ExprId, Logic, Part, Prefix, Selector,
        kinds_of,
    },
};
use crate::value::FieldPath;

const CHOICE: u8 = 2;
const COMPARISON: u8 = 5;
const PREFIX: u8 = 10;

/// How tightly an infix operator binds.
fn strength(token: Token) -> Option<u8> {
    Some(match token {
        Token::Assign(_) => 1,
        Token::Question => CHOICE,
        Token::Logic(Logic::Or) => 3,
        Token::Logic(Logic::And) => 4,
        Token::Compare(_) => COMPARISON,
        Token::Bits(Bits::Or | Bits::Xor) => 6,
        Token::Bits(Bits::And) => 7,
        Token::Arithmetic(Arithmetic::Add | Arithmetic::Subtract) | Token::Concat => 8,
        Token::Arithmetic(_) => 9,
        _ => return None,
    })
}

pub(super) fn parse(
    text: &str,
    dialect: Dialect,
    resolve: &mut dyn FnMut(&str) -> Variable,
) -> Result<Box<[Expr]>, SyntaxError> {
    let mut lexer = Lexer::new(text);
    let (token, bytes) = lexer.next()?;
    let exprs = Vec::with_capacity(16);
    let mut parser = Parser {
        text,
        lexer,
        token,
        bytes,
        taken_end: 0,
        item_names: Vec::new(),
        dialect,
        resolve,
        exprs,
        depth: 0,
    };
    let first = parser.statement()?;
    if parser.token != Token::End {
        let mut statements = vec![first];
        while parser.token != Token::End {
            statements.push(parser.statement()?);
        }
        parser.exprs.push(Expr::Statements(statements.into()));
    }
    Ok(parser.exprs.into())
}

/// A parsed expression. A long `a + b + ...` grows in height without any bracket.
#[derive(Clone, Copy)]
struct Parsed {
    id: ExprId,
    height: usize,
}

type Parsing = Result<Parsed, SyntaxError>;

struct Parser<'a> {
    text: &'a str,
    lexer: Lexer<'a>,
    token: Token<'a>,
    bytes: Range<usize>,
    /// Where the token before this one ends.
    taken_end: usize,
    /// What the calls such as `filter` around this place call their items.
    item_names: Vec<&'a str>,
    dialect: Dialect,
    resolve: &'a mut dyn FnMut(&str) -> Variable,
    exprs: Vec<Expr>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Result<Token<'a>, SyntaxError> {
        let taken = self.token;
        self.taken_end = self.bytes.end;
        (self.token, self.bytes) = self.lexer.next()?;
        Ok(taken)
    }

    fn expect(&mut self, token: Token, what: &str, help: &str) -> Result<(), SyntaxError> {
        match self.token == token {
            true => self.advance().map(drop),
            false => Err(self.unexpected(what, help)),
        }
    }

    fn unexpected(&self, what: &str, help: &str) -> SyntaxError {
        let message = match self.token {
            Token::End => format!("the script ends where {what} is due"),
            _ => format!(
                "expected {what}, found `{}`",
                &self.text[self.bytes.clone()]
            ),
        };
        SyntaxError {
            bytes: self.bytes.clone(),
            message,
            help: help.into(),
        }
    }

    fn error(&self, bytes: Range<usize>, message: impl Into<String>, help: &str) -> SyntaxError {
        SyntaxError {
            bytes,
            message: message.into(),
            help: help.into(),
        }
    }

    /// Whether no blank comes before the token at hand.
    fn is_adjacent(&self) -> bool {
        self.taken_end == self.bytes.start
    }

    /// What has been taken since `start`, cut short if it is long.
    fn excerpt(&self, start: usize) -> Box<str> {
        let text = &self.text[start..self.taken_end];
        match text.char_indices().nth(60) {
            Some((end, _)) => format!("{}…", &text[..end]).into(),
            None => text.into(),
        }
    }

    fn too_deep(&self) -> SyntaxError {
        let message = format!("the script nests deeper than the limit of {MAX_NESTING} levels");
        self.error(
            self.bytes.clone(),
            message,
            "split it into several statements",
        )
    }

    fn push(&mut self, expr: Expr, operands: &[Parsed]) -> Parsing {
        let height = operands
            .iter()
            .map(|operand| operand.height + 1)
            .max()
            .unwrap_or(0);
        if height > MAX_NESTING {
            return Err(self.too_deep());
        }
        self.exprs.push(expr);
        Ok(Parsed {
            id: self.exprs.len() as ExprId - 1,
            height,
        })
    }

    fn statement(&mut self) -> Result<ExprId, SyntaxError> {
        let statement = self.expression(0)?;
        if self.token == Token::OpenList {
            let help = "an index follows without a blank: poses[i]; a new statement follows `;`";
            return Err(self.unexpected("an operator", help));
        }
        while self.token == Token::Semicolon {
            self.advance()?;
        }
        Ok(statement.id)
    }

    fn expression(&mut self, weakest: u8) -> Parsing {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(self.too_deep());
        }
        let start = self.bytes.start;
        let mut left = self.operand()?;
        while self.is_adjacent() && matches!(self.token, Token::OpenList | Token::Path(_)) {
            left = self.part(left, start)?;
        }
        while let Some(strength) = strength(self.token).filter(|&strength| strength >= weakest) {
            left = match self.advance()? {
                Token::Assign(assignment) => self.assignment(assignment, left),
                Token::Question => self.choice(left),
                Token::Compare(comparison) => self.comparisons(comparison, left),
                operator => self.binary(operator, strength, left),
            }?;
        }
        self.depth -= 1;
        Ok(left)
    }

    fn binary(&mut self, operator: Token, strength: u8, left: Parsed) -> Parsing {
        let start = self.bytes.start;
        let right = self.expression(strength + 1)?;
        self.check_operands([left, right], start)?;
        let expr = match operator {
            Token::Arithmetic(operator) => Expr::Arithmetic(operator, left.id, right.id),
            Token::Bits(operator) => Expr::Bits(operator, left.id, right.id),
            Token::Logic(operator) => Expr::Logic(operator, left.id, right.id),
            _ => Expr::Concat(left.id, right.id),
        };
        self.push(expr, &[left, right])
    }

    /// Operators take numbers, and some take strings, but none a list or a message.
    #[inline(never)]
    fn check_operands(&self, operands: [Parsed; 2], right_start: usize) -> Result<(), SyntaxError> {
        let is_whole =
            |id: &ExprId| matches!(self.exprs[*id as usize], Expr::List(_) | Expr::Call(_));
        let ids = operands.iter().map(|operand| operand.id).filter(is_whole);
        let mut kinds = ids.map(|id| kinds_of(&self.exprs, id));
        match kinds.find(|kinds| !kinds.overlaps(Kinds::NUMBER.or(Kinds::TEXT))) {
            Some(kinds) => Err(self.error(
                right_start..self.taken_end,
                format!("an operator cannot take {kinds}"),
                "`append(list, item)` adds an item, and `format('{}', x)` makes text of anything",
            )),
            None => Ok(()),
        }
    }

    /// The key that an expression is a field or an item of.
    fn key_of_part(&self, id: ExprId) -> Option<Variable> {
        match &self.exprs[id as usize] {
            Expr::Field(key, _) => Some(*key),
            Expr::Part(part) => match self.exprs[part.whole as usize] {
                Expr::Variable(key) => Some(key),
                _ => self.key_of_part(part.whole),
            },
            _ => None,
        }
    }

    fn assignment(&mut self, assignment: Assignment, left: Parsed) -> Parsing {
        if !self.item_names.is_empty() {
            let message = "an expression for each item cannot assign";
            let help = "compare with `==`, or go through the list with ForEach";
            return Err(self.error(self.taken_end - 1..self.taken_end, message, help));
        }
        if let Some(key) = self.key_of_part(left.id) {
            if assignment == Assignment::Create {
                let bytes = self.taken_end - 2..self.taken_end;
                let help = "assign to a field or an item with `=`";
                return Err(self.error(bytes, "`:=` only creates keys", help));
            }
            let right = self.expression(0)?;
            let expr = Expr::AssignPart(assignment, key, left.id, right.id);
            return self.push(expr, &[left, right]);
        }
        // A name is the last expression so far. It is taken back: a target is not a read.
        let target = self.exprs.pop_if(|expr| matches!(expr, Expr::Variable(_)));
        let right = self.expression(0)?;
        match target {
            Some(Expr::Variable(target)) => {
                self.push(Expr::Assign(assignment, target, right.id), &[right])
            }
            _ => self.push(Expr::BadAssign, &[left]),
        }
    }

    fn choice(&mut self, condition: Parsed) -> Parsing {
        let then = self.expression(0)?;
        self.expect(
            Token::Colon,
            "`:`",
            "a choice is written `condition ? a : b`",
        )?;
        let otherwise = self.expression(CHOICE)?;
        if matches!(self.token, Token::Assign(_)) {
            let help = "put brackets round an assignment inside a choice";
            return Err(self.unexpected("the end of the choice", help));
        }
        self.push(
            Expr::Choose(condition.id, then.id, otherwise.id),
            &[condition, then, otherwise],
        )
    }

    fn comparisons(&mut self, first: Comparison, left: Parsed) -> Parsing {
        let right = self.expression(COMPARISON + 1)?;
        if !matches!(self.token, Token::Compare(_)) {
            return self.push(Expr::Compare(first, left.id, right.id), &[left, right]);
        }
        let (mut links, mut operands) = (vec![(first, right.id)], vec![left, right]);
        while let Token::Compare(comparison) = self.token {
            self.advance()?;
            let next = self.expression(COMPARISON + 1)?;
            links.push((comparison, next.id));
            operands.push(next);
        }
        self.push(Expr::Chain(left.id, links.into()), &operands)
    }

    fn operand(&mut self) -> Parsing {
        let literal = match self.token {
            Token::Int(int) => Expr::Int(int),
            Token::Real(real) => Expr::Real(real),
            Token::Text(text) => Expr::Text(text.into()),
            Token::Name(name, path) => return self.name(name, path),
            Token::Arithmetic(Arithmetic::Subtract) => return self.prefixed(Prefix::Negate),
            Token::Complement => return self.prefixed(Prefix::Complement),
            Token::Not => return self.prefixed(Prefix::Not),
            Token::Open => return self.bracketed(),
            Token::OpenList => return self.list(),
            _ => return Err(self.unexpected("a value", "write a number, a 'string' or a key here")),
        };
        self.advance()?;
        self.push(literal, &[])
    }

    fn prefixed(&mut self, prefix: Prefix) -> Parsing {
        self.advance()?;
        let operand = self.expression(PREFIX)?;
        self.push(Expr::Prefix(prefix, operand.id), &[operand])
    }

    fn bracketed(&mut self) -> Parsing {
        self.advance()?;
        let inner = self.expression(0)?;
        self.expect(Token::Close, "`)`", "close the bracket")?;
        Ok(inner)
    }

    #[inline(never)]
    fn list(&mut self) -> Parsing {
        let items = self.separated(Token::CloseList, "`,` or `]`")?;
        let items: Vec<_> = items.into_iter().map(|(item, _)| item).collect();
        self.push(
            Expr::List(items.iter().map(|item| item.id).collect()),
            &items,
        )
    }

    fn name(&mut self, name: &str, path: &str) -> Parsing {
        let bytes = self.bytes.clone();
        self.advance()?;
        let may_call = self.is_adjacent() || self.dialect == Dialect::LeafFile;
        if self.token == Token::Open && may_call && path.is_empty() {
            return self.call(name, bytes);
        }
        self.variable(name, path, bytes)
    }

    #[inline(never)]
    fn variable(&mut self, name: &str, path: &str, bytes: Range<usize>) -> Parsing {
        if self.token == Token::Open && self.is_adjacent() {
            let message = format!("`{name}{path}` is not a function");
            return Err(self.error(bytes, message, "write `len(list)`, not `list.len()`"));
        }
        let item = self.item_names.iter().rposition(|item| *item == name);
        let whole = match item {
            Some(item) => Expr::Item(item as u32),
            None => Expr::Variable((self.resolve)(name)),
        };
        if path.is_empty() {
            return self.push(whole, &[]);
        }
        let path = self.path(path, bytes.clone())?;
        if let Expr::Variable(variable) = whole {
            return self.push(Expr::Field(variable, path), &[]);
        }
        let whole = self.push(whole, &[])?;
        self.push_part(Selector::Path(path), &[whole], bytes.start)
    }

    fn path(&self, path: &str, bytes: Range<usize>) -> Result<FieldPath, SyntaxError> {
        FieldPath::parse(path).ok_or_else(|| {
            let help = "an index is a small whole number: poses[0] or poses[-1]";
            self.error(bytes, format!("`{path}` is not a field path"), help)
        })
    }

    /// The `[index]` or `.field` at hand, of an expression that begins at `start`.
    #[inline(never)]
    fn part(&mut self, whole: Parsed, start: usize) -> Parsing {
        let kinds = kinds_of(&self.exprs, whole.id);
        if !kinds.overlaps(Kinds::LIST.or(Kinds::MESSAGE)) {
            let message = format!("{kinds} has no items or fields");
            return Err(self.error(self.bytes.clone(), message, "lists and messages have them"));
        }
        let bytes = self.bytes.clone();
        if let Token::Path(path) = self.advance()? {
            return self.push_part(Selector::Path(self.path(path, bytes)?), &[whole], start);
        }
        let index = self.expression(0)?;
        self.expect(Token::CloseList, "`]`", "close the index")?;
        self.push_part(Selector::Index(index.id), &[whole, index], start)
    }

    /// The first operand is the whole.
    fn push_part(&mut self, selector: Selector, operands: &[Parsed], start: usize) -> Parsing {
        let part = Part {
            whole: operands[0].id,
            selector,
            text: self.excerpt(start),
        };
        self.push(Expr::Part(Box::new(part)), operands)
    }
}
