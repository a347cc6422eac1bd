//! Decodes one reply, batching the grammar's forced tokens and sampling the others one at a time.

use llguidance::{ParserFactory, toktrie::SimpleVob};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use toktrie_hf_tokenizers::ByteTokenizer;

use super::{
    error::EmbeddedModelError,
    files::ModelFiles,
    grammar::SchemaGrammar,
    length_limit::JsonOutput,
    llama::{Llama, LlamaConfig},
    prompt::ChatTemplate,
};
use crate::model::{Completion, Request, TokenUsage};

/// The sampling temperature. A low value makes the model copy values from the prompt, so the seed
/// only selects between tokens with nearly equal scores.
const TEMPERATURE: f32 = 0.2;
/// The minimum number of context tokens reserved for the reply.
const MIN_REPLY_TOKENS: usize = 256;

pub struct ConstrainedDecoder {
    llama: Llama,
    template: ChatTemplate,
    grammars: ParserFactory,
}

impl ConstrainedDecoder {
    pub fn load(files: &ModelFiles) -> Result<Self, EmbeddedModelError> {
        let config = files.read_json::<LlamaConfig>("config.json")?.validate()?;
        let path = files.resolve_path("tokenizer.json")?;
        let mut tokenizer = ByteTokenizer::from_file(&path)
            .map_err(|error| EmbeddedModelError::from_read_error(path, error))?;
        let template = ChatTemplate::load(files, &tokenizer)?;
        if let Some(end) =
            config.get_eos_token().filter(|end| *end < tokenizer.tokrx_info().vocab_size)
        {
            tokenizer.set_eos_token(end);
        }
        let (weights, vocabulary) = (files.list_weight_paths()?, config.vocab_size);
        let (llama, grammars) = candle_core::utils::with_threadpool(|| {
            rayon::join(
                || Llama::load(config, &weights),
                || ParserFactory::new_simple(&tokenizer.into_tok_env(Some(vocabulary))?),
            )
        });
        let mut grammars =
            grammars.map_err(|error| EmbeddedModelError::Tokenizer(error.to_string()))?;
        grammars.quiet();
        Ok(Self { llama: llama?, template, grammars })
    }

    /// Generates a reply to `request`. Stops between tokens once `should_continue` returns false.
    pub fn generate_completion(
        &mut self,
        request: &Request,
        should_continue: impl Fn() -> bool,
    ) -> Result<Completion, EmbeddedModelError> {
        let mut grammar = SchemaGrammar::new(&self.grammars, &request.schema)?;
        let mut tokens = self.tokenize_prompt(request)?;
        let tokenizer = self.grammars.tok_env().clone();
        let (prompt_length, trie) = (tokens.len(), tokenizer.tok_trie());
        let (mut output, mut rng) = (JsonOutput::default(), StdRng::seed_from_u64(request.seed));
        while !grammar.has_ended()
            && tokens.len() < self.llama.get_context_length()
            && should_continue()
        {
            let mut next = grammar.consume_forced_tokens()?;
            if next.is_empty() {
                next.push(self.choose_token(
                    &tokens,
                    &grammar.compute_token_mask()?,
                    &output,
                    &mut rng,
                )?);
                if next == [trie.eos_token()] {
                    break;
                }
                grammar.consume_tokens(&next)?;
            }
            output.extend(&trie.decode(&next));
            tokens.extend(next);
        }
        let text = String::from_utf8_lossy(&output.bytes).into_owned();
        let value =
            serde_json::from_str(&text).map_err(|e| format!("the reply was truncated: {e}"));
        let output_tokens = (tokens.len() - prompt_length) as u64;
        Ok(Completion {
            text,
            value,
            usage: TokenUsage { input_tokens: prompt_length as u64, output_tokens },
        })
    }

    fn tokenize_prompt(&self, request: &Request) -> Result<Vec<u32>, EmbeddedModelError> {
        let tokens = self.grammars.tok_env().tokenize(&self.template.render(&request.messages)?);
        let limit = self.llama.get_context_length().saturating_sub(MIN_REPLY_TOKENS);
        if tokens.len() > limit {
            return Err(EmbeddedModelError::PromptTooLong { tokens: tokens.len(), limit });
        }
        Ok(tokens)
    }

    fn choose_token(
        &mut self,
        tokens: &[u32],
        allowed: &SimpleVob,
        output: &JsonOutput,
        rng: &mut StdRng,
    ) -> Result<u32, EmbeddedModelError> {
        let trie = self.grammars.tok_env().tok_trie();
        let byte_token = |byte| trie.token_id(&[byte]).filter(|token| allowed.is_allowed(*token));
        let end = Some(trie.eos_token()).filter(|end| allowed.is_allowed(*end));
        if let Some(token) = output.find_closing_token(|byte| byte_token(byte).or(end), rng) {
            return Ok(token);
        }
        let candidates = allowed.to_list();
        if let [only] = candidates[..] {
            return Ok(only);
        }
        let scores = self.llama.compute_logits(tokens, &candidates)?;
        sample_token(&candidates, &scores, rng).ok_or_else(|| {
            EmbeddedModelError::from_grammar_error("the grammar allows no next token")
        })
    }
}

/// Samples from the softmax of `scores` with the Gumbel-max trick.
fn sample_token(candidates: &[u32], scores: &[f32], rng: &mut StdRng) -> Option<u32> {
    let cutoff = scores.iter().copied().fold(f32::MIN, f32::max) - 10.0 * TEMPERATURE;
    let likely = candidates.iter().zip(scores).filter(|(_, score)| **score > cutoff);
    let noisy =
        likely.map(|(t, score)| (*t, score / TEMPERATURE - (-rng.random::<f32>().ln()).ln()));
    noisy.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(token, _)| token)
}
