//! Lossless conversion between JSON and JavaScript values.

use std::cell::Cell;

use rquickjs::{
    Array, BigInt, Coerced, Ctx, Error, Exception, Function, IntoJs, Object, Result, Type,
    atom::PredefinedAtom, function::This, object::Property,
};
use serde_json::{Number, Value};

type JsValue<'js> = rquickjs::Value<'js>;

const MAX_DEPTH: usize = 64;
/// The limit on the combined size of one call's result and writes.
const MAX_BYTES: usize = 32 << 20;
const BYTES_PER_VALUE: usize = 32;
/// The largest integer that a JavaScript number represents safely (`Number.MAX_SAFE_INTEGER`).
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

pub fn to_js<'js>(ctx: &Ctx<'js>, value: &Value) -> Result<JsValue<'js>> {
    match value {
        Value::Null => Ok(JsValue::new_null(ctx.clone())),
        Value::Bool(flag) => flag.into_js(ctx),
        Value::String(text) => text.as_str().into_js(ctx),
        Value::Number(number) => match (number.as_u64(), number.as_i64()) {
            (Some(large), _) if large > MAX_SAFE_INTEGER => {
                BigInt::from_u64(ctx.clone(), large)?.into_js(ctx)
            }
            (_, Some(large)) if large.unsigned_abs() > MAX_SAFE_INTEGER => {
                JsValue::new_big_int(ctx.clone(), large)
            }
            _ => Ok(JsValue::new_number(ctx.clone(), number.as_f64().unwrap_or_default())),
        },
        Value::Array(items) => {
            let array = Array::new(ctx.clone())?;
            items.iter().enumerate().try_for_each(|(i, item)| array.set(i, to_js(ctx, item)?))?;
            array.into_js(ctx)
        }
        Value::Object(fields) => {
            let object = Object::new(ctx.clone())?;
            for (name, field) in fields {
                // Define the property instead of assigning it, so that `__proto__` is a plain
                // field.
                let field = Property::from(to_js(ctx, field)?);
                object.prop(name.as_str(), field.writable().enumerable().configurable())?;
            }
            object.into_js(ctx)
        }
    }
}

/// Converts JavaScript values to JSON, and rejects those that `JSON.stringify` would corrupt.
#[derive(Default)]
pub struct JsValueReader {
    byte_count: Cell<usize>,
}

impl JsValueReader {
    /// Converts `value` to JSON. `undefined` becomes null, but an `undefined` field is omitted.
    pub fn read_value(&self, value: &JsValue) -> Result<Value> {
        self.read_value_at_depth(value, 0)
    }

    fn read_value_at_depth(&self, value: &JsValue, depth: usize) -> Result<Value> {
        self.count_bytes(value, BYTES_PER_VALUE)?;
        if depth > MAX_DEPTH {
            return Err(throw_unserializable(
                value,
                &format!("a value nested over {MAX_DEPTH} levels deep"),
            ));
        }
        match (value.type_of(), value.as_object()) {
            (Type::Undefined | Type::Null, _) => Ok(Value::Null),
            (Type::Bool, _) => value.get().map(Value::Bool),
            (Type::Int | Type::Float | Type::BigInt, _) => read_number(value),
            (Type::String, _) => {
                let text: String = value.get()?;
                self.count_bytes(value, text.len()).map(|()| text.into())
            }
            (Type::Array, Some(array)) => (0..array.get::<_, f64>("length")? as u32)
                .map(|index| self.read_value_at_depth(&array.get(index)?, depth + 1))
                .collect(),
            (Type::Object, Some(object)) => self.read_object(object, depth + 1),
            (Type::Promise, _) => {
                Err(throw_unserializable(value, "a promise, as from an async function,"))
            }
            _ => {
                Err(throw_unserializable(value, &format!("a value of type {}", value.type_name())))
            }
        }
    }

    fn read_object(&self, object: &Object, depth: usize) -> Result<Value> {
        if let Some(to_json) = object.get::<_, JsValue>(PredefinedAtom::ToJSON)?.as_function() {
            return self
                .read_value_at_depth(&Function::call(to_json, (This(object.clone()),))?, depth);
        }
        if let Some(class) = object.get::<_, Option<String>>(PredefinedAtom::SymbolToStringTag)? {
            return Err(throw_unserializable(object, &format!("a {class}")));
        }
        let mut fields = crate::json::Object::new();
        for entry in object.props::<String, JsValue>() {
            let (name, field) = entry?;
            self.count_bytes(&field, name.len())?;
            if !field.is_undefined() {
                fields.insert(name, self.read_value_at_depth(&field, depth)?);
            }
        }
        Ok(fields.into())
    }

    fn count_bytes(&self, value: &JsValue, bytes: usize) -> Result<()> {
        self.byte_count.set(self.byte_count.get() + bytes);
        if self.byte_count.get() <= MAX_BYTES {
            return Ok(());
        }
        let message = format!("a call may return and write at most {} MiB", MAX_BYTES >> 20);
        Err(Exception::throw_range(value.ctx(), &message))
    }
}

fn read_number(value: &JsValue) -> Result<Value> {
    let to_text = || value.get::<Coerced<String>>().map(|text| text.0);
    let number = match value.as_number() {
        Some(integer) if integer.fract() == 0.0 && integer.abs() <= MAX_SAFE_INTEGER as f64 => {
            Some(Number::from(integer as i64))
        }
        Some(fraction) => Number::from_f64(fraction),
        None => to_text()?.parse().ok().filter(|large: &Number| !large.is_f64()),
    };
    match number {
        Some(number) => Ok(number.into()),
        None => Err(throw_unserializable(value, &to_text()?)),
    }
}

fn throw_unserializable(value: &JsValue, description: &str) -> Error {
    Exception::throw_type(value.ctx(), &format!("{description} cannot be written as JSON"))
}
